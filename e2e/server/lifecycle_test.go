package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestReplicaThatIsToldToStopLosesNoRequest(t *testing.T) {
	site := takeTurn(t)
	i := install(t, "")
	leaving := i.start(t, "--shutdown-delay=3s")
	awaitCalled(t) // The API server now holds a connection to it.
	staying := i.start(t)

	testutil.Must(t, syscall.Kill(leaving.PID(), syscall.SIGTERM))
	leaving.awaitUnready(t, "shutting down")
	reconnect, err := i.get(t, leaving, controlplane.KeyPair{})
	testutil.Must(t, err)
	if !reconnect {
		t.Error("the replica does not ask its callers to reconnect")
	}
	site.pods.remove(leaving.address)
	for leaving.Running() {
		testutil.Must(t, guard.Called(t.Context(), site.ControlPlane))
	}
	testutil.Must(t, guard.Called(t.Context(), site.ControlPlane))
	testutil.Must(t, leaving.Stop())

	for line := range strings.Lines(leaving.Logs() + staying.Logs()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a log line is not JSON: %s", line)
		}
	}
}

func TestReadinessDoesNotFallWithTheAPIServer(t *testing.T) {
	site := takeTurn(t)
	r := install(t, "").start(t)
	site.Process(programs.APIServer).Kill()
	func() {
		defer func() { testutil.Must(t, site.RestartAPIServer(context.Background())) }()
		r.awaitLog(t, "connection refused")
		r.awaitMetric(t, "atmostone_canary_success", 0)
		testutil.Must(t, r.readyz(t.Context()))
	}()
	r.awaitMetric(t, "atmostone_canary_success", 1)
}

func TestProfilingIsOffUnlessAskedFor(t *testing.T) {
	site := takeTurn(t)
	for _, profiling := range []bool{false, true} {
		g := guard.ForTest(t, site.ControlPlane, guard.Options{Args: []string{fmt.Sprint("--pprof=", profiling)}})
		if _, err := site.Get(t.Context(), "http://"+g.MetricsAddress+"/debug/pprof/heap"); (err == nil) != profiling {
			t.Errorf("with --pprof=%v, fetching a profile gave the error %v", profiling, err)
		}
		testutil.Must(t, g.Stop())
	}
}

func TestClientVerificationAdmitsOnlyTheNamedCaller(t *testing.T) {
	site := takeTurn(t)
	ca, err := os.ReadFile(site.CAFile)
	testutil.Must(t, err)
	i := install(t, fmt.Sprintf("clientVerification: {ca: %q, names: [kube-apiserver]}", ca))
	r := i.start(t)

	for user, want := range map[string]bool{"": false, "somebody": false, "kube-apiserver": true} {
		var caller controlplane.Identity
		if user != "" {
			caller, err = site.NewIdentity(user)
			testutil.Must(t, err)
		}
		if _, err := i.get(t, r, caller.KeyPair); (err == nil) != want {
			t.Errorf("the caller %q got the error %v; want an answer: %v", user, err, want)
		}
	}
}

// get calls the webhook's port, with a client certificate unless caller is empty. It reports whether
// the replica asked for the connection to be closed.
func (i installation) get(t *testing.T, r *replica, caller controlplane.KeyPair) (reconnect bool, err error) {
	t.Helper()
	client, err := rest.HTTPClientFor(&rest.Config{Proxy: http.ProxyURL(nil), TLSClientConfig: rest.TLSClientConfig{
		ServerName: i.host(), CAData: caBundle(t), CertFile: caller.CertFile, KeyFile: caller.KeyFile,
	}})
	testutil.Must(t, err)
	response, err := client.Get("https://" + r.address + "/validate")
	if err != nil {
		return false, err
	}
	return response.Close, response.Body.Close()
}

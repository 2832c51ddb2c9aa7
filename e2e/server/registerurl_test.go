package server

import (
	"net"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestRegisterURLGuardsOnceReadyAndLeavesNothingBehind(t *testing.T) {
	site := takeTurn(t)
	for _, form := range []string{"https://127.0.0.1:PORT", "https://localhost:PORT/validate"} {
		address := freeAddress(t)
		_, port, err := net.SplitHostPort(address)
		testutil.Must(t, err)
		args := []string{"serve", "--kubeconfig", site.Kubeconfig, "--register-url", strings.Replace(form, "PORT", port, 1)}
		if strings.Contains(form, "localhost") {
			args = append(args, "--listen", address) // For a name, the default is every interface.
		}
		r := launch(t, address, args...).awaitReady(t)
		testutil.Must(t, guard.Called(t.Context(), site.ControlPlane))
		testutil.Must(t, r.Stop())
		wantNoRegistration(t)
	}
}

func TestRegisterURLTakesOverFromAnEarlierProcess(t *testing.T) {
	site := takeTurn(t)
	guard.ForTest(t, site.ControlPlane, guard.Options{}).Kill()
	second := guard.ForTest(t, site.ControlPlane, guard.Options{})
	third := guard.ForTest(t, site.ControlPlane, guard.Options{})
	testutil.Must(t, second.Stop())
	testutil.Must(t, guard.Called(t.Context(), site.ControlPlane))
	testutil.Must(t, third.Stop())
	wantNoRegistration(t)
}

func TestRegisterURLLeavesAnInstallAlone(t *testing.T) {
	site := takeTurn(t)
	install(t, "").start(t)
	before := registered(t)
	out, err := process.Output(site.Command(t.Context(), binary(t), "serve",
		"--register-url=https://"+freeAddress(t), "--metrics-listen="+freeAddress(t)))
	if err == nil || !strings.Contains(out, "belongs to an install in this cluster") {
		t.Errorf("got the error %v, want a refusal", err)
	}
	if diff := cmp.Diff(before, registered(t)); diff != "" {
		t.Errorf("the registration changed:\n%s", diff)
	}
}

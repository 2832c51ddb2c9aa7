package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// replica is one `atmostone serve`, which ends with the test.
type replica struct {
	*process.Process
	site               *site
	address, statusURL string
}

func freeAddress(t *testing.T) string {
	t.Helper()
	port, err := process.FreePort()
	testutil.Must(t, err)
	return process.Loopback(port)
}

func binary(t *testing.T) string {
	t.Helper()
	path, err := guard.Build(t.Context(), guard.Server)
	testutil.Must(t, err)
	return path
}

// launch does not wait. It listens on address, and leaves --listen to the caller.
func launch(t *testing.T, address string, args ...string) *replica {
	t.Helper()
	site, status := siteOf(t), freeAddress(t)
	cmd := site.Command(context.Background(), binary(t), slices.Concat(args, []string{"--metrics-listen=" + status})...)
	running, err := process.Start(cmd, filepath.Join(t.TempDir(), "atmostone.log"))
	testutil.Must(t, err)
	t.Cleanup(func() {
		site.pods.remove(address)
		if running.Running() {
			if err := running.Stop(); err != nil {
				t.Error(err)
			}
		}
		if t.Failed() {
			t.Logf("the log of %s:\n%s", address, running.Logs())
		}
	})
	return &replica{Process: running, site: site, address: address, statusURL: "http://" + status}
}

// launchPod is launch with a pod's command.
func launchPod(t *testing.T, command []string, args ...string) *replica {
	t.Helper()
	address := freeAddress(t)
	return launch(t, address, slices.Concat(command, args, []string{"--listen=" + address})...)
}

// start returns a replica that is ready and behind the Service.
func (i installation) start(t *testing.T, args ...string) *replica {
	t.Helper()
	return launchPod(t, i.command(t), args...).awaitReady(t)
}

func (r *replica) readyz(ctx context.Context) error {
	_, err := r.site.Get(ctx, r.statusURL+"/readyz")
	return err
}

func (r *replica) awaitReady(t *testing.T) *replica {
	t.Helper()
	testutil.Must(t, r.Await(t.Context(), r.readyz))
	r.site.pods.add(r.address)
	return r
}

// awaitUnready waits until /readyz fails for a reason that holds text.
func (r *replica) awaitUnready(t *testing.T, text string) {
	t.Helper()
	testutil.Must(t, r.Await(t.Context(), func(ctx context.Context) error {
		err := r.readyz(ctx)
		return testutil.Unless(err != nil && strings.Contains(err.Error(), text), "/readyz gives %v, want %q", err, text)
	}))
}

func (r *replica) awaitLog(t *testing.T, text string) {
	t.Helper()
	testutil.Must(t, r.AwaitLog(t.Context(), text))
}

// metric fails the test unless exactly one series matches.
func (r *replica) metric(t *testing.T, name string, labels guard.Labels) float64 {
	t.Helper()
	text, err := r.site.Get(t.Context(), r.statusURL+"/metrics")
	testutil.Must(t, err)
	metrics, err := guard.ParseMetrics(text)
	testutil.Must(t, err)
	series := metrics.Select(name, labels)
	if len(series) != 1 {
		t.Fatalf("%s%v has %d series, want one", name, labels, len(series))
	}
	return float64(series[0].Value)
}

func (r *replica) awaitMetric(t *testing.T, name string, want float64) {
	t.Helper()
	testutil.Must(t, r.Await(t.Context(), func(context.Context) error {
		got := r.metric(t, name, nil)
		return testutil.Unless(got == want, "%s is %v, want %v", name, got, want)
	}))
}

// awaitRounds returns once the replicas have read the registration, between them, often enough to have made
// any change that they were going to. It reads the API server's own count, so a slow machine only waits longer.
func awaitRounds(t *testing.T) {
	t.Helper()
	const rounds = 10
	before := registrationRequests(t, "GET")
	testutil.Await(t, "some rounds of syncing", func(context.Context) error {
		time.Sleep(time.Second) // The API server's metrics are costly to read.
		reads := registrationRequests(t, "GET") - before
		return testutil.Unless(reads >= rounds, "%v reads", reads)
	})
}

func registrationRequests(t *testing.T, verb string) float64 {
	t.Helper()
	metrics, err := guard.APIServerMetrics(t.Context(), siteOf(t).ControlPlane, "apiserver_request_total{")
	testutil.Must(t, err)
	return metrics.Sum("apiserver_request_total", guard.Labels{"resource": "validatingwebhookconfigurations", "verb": verb})
}

// handshake connects afresh as the API server would, trusting caBundle, and returns the leaf and its CA.
func (r *replica) handshake(ctx context.Context, host string, caBundle []byte) (leaf, ca *x509.Certificate, err error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(caBundle)
	conn, err := (&tls.Dialer{Config: &tls.Config{ServerName: host, RootCAs: roots}}).DialContext(ctx, "tcp", r.address)
	if err != nil {
		return nil, nil, err
	}
	defer conn.Close()
	chain := conn.(*tls.Conn).ConnectionState().VerifiedChains[0]
	return chain[0], chain[len(chain)-1], nil
}

// served returns the replica's leaf, which the registered caBundle must vouch for.
func (i installation) served(t *testing.T, r *replica) *x509.Certificate {
	t.Helper()
	leaf, _, err := r.handshake(t.Context(), i.host(), caBundle(t))
	testutil.Must(t, err)
	return leaf
}

func caBundle(t *testing.T) []byte {
	t.Helper()
	return registered(t).Webhooks[0].ClientConfig.CABundle
}

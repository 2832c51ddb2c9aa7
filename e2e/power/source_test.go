package power

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metrics "github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
)

const byName machine.Selector = `chassis{node="${node}"}`

func named(name string) *corev1.Node { return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}} }

type reader struct {
	source  policy.Cluster
	log     *strings.Builder
	metrics *metrics.Registry
}

func newReader(t *testing.T, settings machine.PowerSettings) reader {
	t.Helper()
	if settings.MaxAge == 0 {
		settings.MaxAge = machine.DefaultMaxAge
	}
	r := reader{log: new(strings.Builder), metrics: metrics.NewRegistry()}
	power, err := cluster.NewPowerReader(settings, slog.New(slog.NewTextHandler(r.log, nil)), r.metrics)
	r.source = &cluster.Live{PowerReader: power}
	testutil.Must(t, err)
	return r
}

func (r reader) read(ctx context.Context, selector machine.Selector, node *corev1.Node) machine.Observation {
	return policy.NewView(ctx, r.source, time.Now()).Power(node, selector)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	testutil.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestABurstSharesOneQueryAndAFailureIsCounted(t *testing.T) {
	t.Parallel()
	for cause, handler := range map[string]http.HandlerFunc{
		"deadline exceeded": func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body); <-r.Context().Done() },
		"server error: 503": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"bad_response":      func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") },
		"too large":         func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat(" ", 2<<20)) },
		"no redirect":       func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"not a range": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"status":"success","data":{"resultType":"vector","result":[]}}`)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			var queries atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { queries.Add(1); handler(w, r) }))
			defer server.Close()
			r := newReader(t, machine.PowerSettings{URL: server.URL})
			var burst sync.WaitGroup
			for range 50 {
				burst.Go(func() {
					if seen := r.read(t.Context(), byName, named("n1")); seen.Reading != machine.Unknown {
						t.Errorf("it reads %+v", seen)
					}
				})
			}
			burst.Wait()
			families, err := r.metrics.Gather()
			testutil.Must(t, err)
			if failures := families[0].GetMetric()[0].GetCounter().GetValue(); queries.Load() != 1 || failures != 1 || !strings.Contains(r.log.String(), cause) {
				t.Errorf("%d queries and %v failures, want one of each; the log: %s", queries.Load(), failures, r.log)
			}
		})
	}
}

// The server answers as Mimir does without a tenant, and as Thanos does while a store is down.
func TestAPartialAnswerCountsOnlyIfItShowsLife(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		tenant, value, notes string
		want                 machine.Reading
	}{
		{"", "0", "", machine.Unknown},
		{"metal", "0", "", machine.Off},
		{"metal", "0", `"infos":["a note"],`, machine.Off},
		{"metal", "0", `"warnings":["a store is down"],`, machine.Unknown},
		{"metal", "1", `"warnings":["a store is down"],`, machine.Up},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-Scope-OrgID") != "metal" {
				http.Error(w, "no org id", http.StatusUnauthorized)
				return
			}
			fmt.Fprintf(w, `{"status":"success",%s"data":{"resultType":"matrix","result":[{"metric":{},"values":[[%d,%q]]}]}}`,
				tc.notes, time.Now().Unix(), tc.value)
		}))
		r := newReader(t, machine.PowerSettings{URL: server.URL, Headers: http.Header{"X-Scope-Orgid": {tc.tenant}}})
		seen := r.read(t.Context(), byName, named("n1"))
		server.Close()
		if seen.Reading != tc.want || strings.Contains(r.log.String(), "may be partial") != strings.Contains(tc.notes, "warnings") {
			t.Errorf("%+v: it reads %s, and the log has %q", tc, seen.Reading, r.log)
		}
	}
}

func TestAFileThatCannotBeUsedStopsTheStart(t *testing.T) {
	dir := t.TempDir()
	missing, prose := filepath.Join(dir, "missing"), write(t, filepath.Join(dir, "prose"), "token: hunter2")
	for settings, want := range map[*machine.PowerSettings]string{
		{CAFile: missing}: "power.prometheus.caFile: ", {CAFile: prose}: "power.prometheus.caFile: ",
		{TokenFile: missing}: "power.prometheus.tokenFile: ", {TokenFile: prose}: "want a token and nothing else",
	} {
		settings.URL = "https://127.0.0.1:1"
		_, err := cluster.NewPowerReader(*settings, slog.Default(), metrics.NewRegistry())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v, want %q", settings, err, want)
		}
	}
}

// Go loads the system's roots once, so the test runs itself again with none, as in the image.
func TestTheUsualCARootsAreBuiltIn(t *testing.T) {
	if os.Getenv("SSL_CERT_FILE") != os.DevNull {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "SSL_CERT_FILE="+os.DevNull, "SSL_CERT_DIR="+t.TempDir())
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	if roots, err := x509.SystemCertPool(); err != nil || roots.Equal(x509.NewCertPool()) {
		t.Errorf("there are no roots (error: %v)", err)
	}
}

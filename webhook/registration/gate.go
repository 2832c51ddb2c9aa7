package registration

import (
	"context"
	"crypto/subtle"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	registrationv1client "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
)

const (
	// pathLinger gives every API server time to notice that a path has left the registration.
	pathLinger = 10 * time.Second
	// lookEvery bounds the reads that strangers can cause.
	lookEvery, lookTimeout = 500 * time.Millisecond, 2 * time.Second
)

// gate knows the paths that the registration holds.
type gate struct {
	client  registrationv1client.ValidatingWebhookConfigurationInterface
	refused prometheus.Counter

	mu sync.RWMutex
	// gone has the time at which each path was found to have left. It is zero for those that are registered.
	gone map[string]time.Time

	looking sync.Mutex
	looked  time.Time
}

func newGate(o Options) *gate {
	return &gate{client: o.Client, gone: map[string]time.Time{}, refused: promauto.With(o.Metrics).NewCounter(prometheus.CounterOpts{
		Name: "atmostone_unknown_path_total",
		Help: "Calls to the webhook's port that were turned away, since the registration does not hold their path.",
	})}
}

// Protect lets only calls to a registered path through to next.
// Any other is not read or logged, so that it can push nothing out of the log.
func (r *Registrar) Protect(next http.Handler) http.Handler {
	g := r.gate
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if path := request.URL.Path; g.holds(path) || g.holdsNow(path) {
			next.ServeHTTP(w, request)
			return
		}
		g.refused.Inc()
		w.Header().Set("Connection", "close") // Otherwise the server would wait for the body.
		http.NotFound(w, request)
	})
}

func (g *gate) note(entries []registrationv1.ValidatingWebhook) {
	paths := Paths(entries)
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.gone, func(_ string, since time.Time) bool { return !lingers(since) })
	for path, since := range g.gone {
		if since.IsZero() && !slices.Contains(paths, path) {
			g.gone[path] = time.Now()
		}
	}
	for _, path := range paths {
		g.gone[path] = time.Time{}
	}
}

func lingers(gone time.Time) bool { return gone.IsZero() || time.Since(gone) < pathLinger }

func (g *gate) holds(path string) bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	for known, since := range g.gone {
		if subtle.ConstantTimeCompare([]byte(path), []byte(known)) == 1 {
			return lingers(since)
		}
	}
	return false
}

// holdsNow reads the registration again, since the API server hears of a new path before the next sync does.
// Calls that arrive together share one read.
func (g *gate) holdsNow(path string) bool {
	arrived := time.Now()
	g.looking.Lock()
	defer g.looking.Unlock()
	if g.looked.Before(arrived) {
		time.Sleep(time.Until(g.looked.Add(lookEvery)))
		g.looked = time.Now()
		ctx, cancel := context.WithTimeout(context.Background(), lookTimeout)
		defer cancel()
		if stored, err := g.client.Get(ctx, Name, metav1.GetOptions{}); err == nil {
			g.note(stored.Webhooks)
		}
	}
	return g.holds(path)
}

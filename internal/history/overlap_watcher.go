package history

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/record"

	"atmostone.io/atmostone/internal/panics"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

const (
	// interval and eventsDue together keep a report within a minute of a node's return.
	interval = 9 * time.Second
	// roundTimeout is less than the five minutes for which the pages of a list can be had.
	roundTimeout = 4 * time.Minute
)

// WatcherOptions are what a [Watcher] works with. All but OrdinaryLabels are required.
type WatcherOptions struct {
	Store   Store
	Health  *Health
	Core    corev1client.CoreV1Interface
	Headers metadata.Interface
	Events  record.EventRecorder
	Log     *slog.Logger
	Metrics prometheus.Registerer
	// OrdinaryLabels keep the pods of Deployments and the like out of a list.
	OrdinaryLabels []string
}

// Watcher runs on every replica, and keeps all its state in the history. The replica whose write is the first
// to record an overlap reports it.
type Watcher struct {
	o                                WatcherOptions
	releases, overlaps, taintedReady prometheus.Gauge
	panics                           panics.Recorder

	known     *History
	version   string
	lastRound time.Time
	gone      sets.Set[string]
}

// NewWatcher registers its metrics.
func NewWatcher(o WatcherOptions) *Watcher {
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(o.Metrics).NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	return &Watcher{
		o: o, known: &History{}, gone: sets.New[string](), panics: panics.NewRecorder("overlap_read", o.Log, o.Metrics),
		releases: gauge("atmostone_open_releases", "Stateful pods that were removed from a lost node that has not come back."),
		overlaps: gauge("atmostone_overlaps", "Stateful pods that ran twice, or may have, and that nobody has marked as dealt with."),
		taintedReady: gauge("atmostone_out_of_service_ready_nodes",
			"Ready nodes that still have an out-of-service taint that the guard admitted."),
	}
}

// Run returns when ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		if err := panics.Catch(func() error { return w.follow(ctx) }); ctx.Err() == nil && !w.panics.Record(err) {
			w.o.Health.Note(Following, err)
		}
	}, interval)
}

func (w *Watcher) follow(ctx context.Context) error {
	looking, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	if h, err := w.o.Store.readIfChanged(looking, w.o.Headers, &w.version); err != nil {
		return err
	} else if h != nil {
		w.learn(h)
	}
	r := &round{previous: w.lastRound, began: time.Now(), gone: w.gone}
	w.lastRound = r.began
	failure := r.run(looking, reader{w.o.Core, w.o.OrdinaryLabels}, w.known)
	w.taintedReady.Set(float64(len(r.taintedReady)))
	if len(r.fates) == 0 && !slices.ContainsFunc(w.known.Entries, r.lifted) {
		return failure
	}

	// A round that ran out of time still keeps what it found.
	writing, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	var found []Member
	var written *History
	err := w.o.Store.Update(writing, func(h *History) (changed bool) {
		found, changed = r.apply(h)
		written = h
		return changed
	})
	if err != nil {
		return err
	}
	for _, m := range found {
		w.report(m)
	}
	w.learn(written)
	return failure
}

func (w *Watcher) learn(h *History) {
	var releases, overlaps float64
	for _, m := range h.Unsettled() {
		if m.Overlap != nil {
			overlaps++
		} else if m.Release != Pending {
			releases++
		}
	}
	w.known = h
	w.releases.Set(releases)
	w.overlaps.Set(overlaps)
}

func (w *Watcher) report(m Member) {
	sentence := runbook.Printable(m.Sentence())
	w.o.Log.Warn("overlap", "object", m.Ref(), "node", m.Entry.Node, "user", m.Entry.User, "overlap", m.Overlap, "summary", sentence)
	for _, object := range []*corev1.ObjectReference{
		// A kubelet gives its Node's name as the UID, so kubectl describe looks for that too.
		{APIVersion: kinds.Node.APIVersion, Kind: kinds.Node.Name, Name: m.Entry.Node, UID: types.UID(m.Entry.Node)},
		{APIVersion: kinds.Pod.APIVersion, Kind: kinds.Pod.Name, Namespace: m.Namespace, Name: m.Name, UID: m.Overlap.NewUID},
	} {
		w.o.Events.Event(object, corev1.EventTypeWarning, "Overlap", sentence)
	}
}

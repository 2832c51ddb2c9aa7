// Package trash keeps the disk of a deleted claim for a while.
//
// The [Keeper] retains and marks a volume while the API server holds the request that ends its claim. The [Sweeper]
// puts the reclaim policy back once the time has passed, and Kubernetes then deletes the disk. All state is on the volume.
package trash

import (
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	authorizationv1client "k8s.io/client-go/kubernetes/typed/authorization/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/policy"
)

// Options are what the trash works with. Every field is required.
type Options struct {
	Config        policy.Config
	Core          corev1client.CoreV1Interface
	Authorization authorizationv1client.SelfSubjectAccessReviewsGetter
	// Interval is the time between two sweeps.
	Interval time.Duration

	Events  record.EventRecorder
	History *history.Recorder
	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// New registers the metrics, and returns the two halves.
func New(o Options) (*Keeper, *Sweeper) {
	j := newJournal(o)
	return &Keeper{o, j}, newSweeper(o, j)
}

package webhook

import (
	"context"
	"log/slog"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"atmostone.io/atmostone/internal/panics"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

// The API server may call several times for one request, each time on any replica. It starts from the object
// in its cache, and when etcd holds a newer version it drops the answer and goes on with that one. Such a
// call is superseded. Replicas share no memory, so only a read of the object tells which calls those are.

// pendingBytes bounds the denials that wait for that read, by the size of their reviews.
const pendingBytes = 1 << 20

// call is a review that has been decided.
type call struct {
	Review
	decision *policy.Decision
	took     time.Duration
	// version is that of the object under review. It is empty where the call cannot be, or be found to be, superseded.
	version string
}

// settle has the call recorded, unless it is superseded.
func (h *Handler) settle(ctx context.Context, c call, size int) {
	// A denial is dropped when the cache lags behind the change of an acknowledgement that lifts it. Any other is final.
	d := c.decision
	final := d.Outcome == policy.Deny && d.Acknowledged == policy.Deny && d.Rule != policy.RuleAcknowledgement
	if c.Request.Old != nil && !c.DryRun && !final && readable(kinds.Of(c.Request.Old)) {
		c.version = c.Request.Old.GetResourceVersion()
	}
	weight := max(int64(size), leastWeight)
	switch {
	case c.version != "" && c.decision.Outcome != policy.Deny:
		// This cannot wait for the answer, after which the request itself changes the object.
		h.recordUnlessSuperseded(ctx, c)
	case c.version != "" && h.pendingRoom.TryAcquire(weight):
		h.metrics.pending.Inc()
		h.pending.Go(func() {
			defer h.metrics.pending.Dec()
			defer h.pendingRoom.Release(weight)
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerWithin)
			defer cancel()
			h.reviewPanics.Record(panics.Catch(func() error { h.recordUnlessSuperseded(ctx, c); return nil }))
		})
	default:
		h.record(ctx, c)
	}
}

// readable reports whether an object of the kind can be read by its name alone.
func readable(kind *kinds.Kind) bool { return kind != nil && kind.One != "" }

// Wait returns once every denial that has been sent is also recorded. Call it when the server has stopped.
func (h *Handler) Wait() { h.pending.Wait() }

func (h *Handler) recordUnlessSuperseded(ctx context.Context, c call) {
	old := c.Request.Old
	stored, err := policy.Get[metav1.Object](policy.NewView(ctx, h.cluster, time.Now()), kinds.Of(old), old.GetNamespace(), old.GetName())
	h.readPanics.Record(err)
	if err == nil && c.supersededBy(stored) {
		h.log.LogAttrs(ctx, slog.LevelInfo, "superseded", logLine(c.Review, c.decision)...)
		return
	}
	h.record(ctx, c)
}

// supersededBy takes nil for an object that is gone. In doubt, the call counts.
func (c call) supersededBy(stored metav1.Object) bool {
	denied := c.decision.Outcome == policy.Deny
	if stored == nil {
		return denied
	}
	// A read that was shared can be older than the review.
	if order, err := resourceversion.CompareResourceVersion(stored.GetResourceVersion(), c.version); err != nil || order <= 0 {
		return false
	}
	// The API server writes only over the version that was admitted. A denial stands if its version was current
	// when the call began, so it takes a change that could have lifted it, such as an acknowledgement.
	old := c.Request.Old
	return !denied || stored.GetUID() != old.GetUID() || !maps.Equal(stored.GetAnnotations(), old.GetAnnotations())
}

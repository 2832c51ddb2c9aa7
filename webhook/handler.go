package webhook

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"

	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/panics"
	"atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
	"atmostone.io/atmostone/webhook/registration"
)

// A review's deadlines. The last leaves more than a second before the API server gives up, and its failurePolicy decides.
const (
	answerWithin = (registration.TimeoutSeconds-1)*time.Second - 100*time.Millisecond
	decideWithin = answerWithin - 300*time.Millisecond
	readWithin   = decideWithin - 300*time.Millisecond
)

// Options are what a [Handler] works with. All but History and Trash are required.
type Options struct {
	Config policy.Config
	// Cluster is what the rules read. It also gives the stored version of the object under review.
	Cluster policy.Cluster
	// Log gets one line for each decision. It must not block, or the answers wait for it.
	Log     *slog.Logger
	Metrics prometheus.Registerer
	// Events must not block. See [NewEvents].
	Events record.EventRecorder
	// History keeps the decisions that matter.
	History *history.Recorder
	// Trash is told of each request that the rules admit.
	Trash *trash.Keeper
}

type Handler struct {
	config  policy.Config
	cluster policy.Cluster
	log     *slog.Logger
	events  record.EventRecorder
	history *history.Recorder
	trash   *trash.Keeper
	metrics *metrics
	lanes   lanes
	// pending are the denials that have been sent, and are not yet recorded.
	pending     sync.WaitGroup
	pendingRoom *semaphore.Weighted

	reviewPanics, readPanics panics.Recorder
}

// NewHandler registers its metrics, and returns the handler.
func NewHandler(o Options) *Handler {
	return &Handler{
		config: o.Config, cluster: o.Cluster, log: o.Log, events: o.Events, history: o.History, trash: o.Trash,
		metrics: newMetrics(o.Metrics, o.Config), lanes: newLanes(), pendingRoom: semaphore.NewWeighted(pendingBytes),
		reviewPanics: panics.NewRecorder("review", o.Log, o.Metrics), readPanics: panics.NewRecorder("read", o.Log, o.Metrics),
	}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var f *fault
	if err := panics.Catch(func() error { f = h.serve(w, r); return nil }); h.reviewPanics.Record(err) {
		f = &fault{causeInternal, err}
	}
	if f != nil {
		h.refuse(w, f)
	}
}

func (h *Handler) serve(w http.ResponseWriter, r *http.Request) *fault {
	start := time.Now()
	// At shutdown the server cancels running requests, which would turn their facts Unreadable.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), answerWithin)
	defer cancel()

	body, release, f := h.lanes.read(ctx, w, r)
	if f != nil {
		return f
	}
	defer release()
	rev, err := Decode(body)
	if err != nil {
		return &fault{causeMalformed, err}
	}
	if isCanary(rev) {
		respond(w, h.answerCanary(ctx, rev))
		return nil
	}
	decision, failures, err := h.decide(ctx, rev.Request, start)
	if h.reviewPanics.Record(err) {
		return &fault{causeInternal, err}
	}
	h.metrics.reviewed(failures)
	for _, failure := range failures {
		h.readPanics.Record(failure.Err)
	}
	var warnings []string
	if h.trash != nil && !rev.DryRun && (decision == nil || decision.Outcome != policy.Deny) {
		if failure := h.trash.Admit(ctx, rev.Request); failure != nil && failure.Refuses {
			respond(w, denial(rev.UID, http.StatusServiceUnavailable, failure.Runbook.String()))
			return nil
		} else if failure != nil {
			warnings = []string{"atmostone: " + failure.Runbook.Lines()[0]}
		}
	}
	if decision != nil {
		h.settle(ctx, call{Review: rev, decision: decision, took: time.Since(start)}, len(body))
		// No rule dials a Ready node. This lets the plugin find out whether the witness works before one fails.
		if node := decision.Node; rev.WantsTokens && h.config.Witness && node != nil && node.State == machine.Ready {
			decision.Node = new(node.With(policy.NewView(ctx, h.cluster, time.Now()).Witness(node.Node)))
		}
	}
	answer := response(rev, decision)
	answer.Warnings = append(answer.Warnings, warnings...)
	respond(w, answer)
	return nil
}

// decide returns in time, whatever the rules are doing. If they have not finished, it judges as if no read had succeeded.
// Its error is a panic.
func (h *Handler) decide(ctx context.Context, request policy.Request, start time.Time) (*policy.Decision, []policy.Failure, error) {
	reading, cancel := context.WithDeadline(ctx, start.Add(readWithin))
	defer cancel()
	view, done := policy.NewView(reading, h.cluster, start), make(chan error, 1)
	var decision *policy.Decision
	go func() {
		done <- panics.Catch(func() error { decision = policy.Evaluate(h.config, request, view); return nil })
	}()
	select {
	case err := <-done:
		return decision, view.Failures(), err
	case <-time.After(time.Until(start.Add(decideWithin))):
		unread := policy.NewView(ctx, policy.Unreadable(context.DeadlineExceeded), start)
		cautious := policy.Evaluate(h.config, request, unread)
		return cautious, unread.Failures(), nil
	}
}

// answerCanary also tells the plugin whether the trash works, which only the guard's own account can try.
func (h *Handler) answerCanary(ctx context.Context, rev Review) *admissionv1.AdmissionResponse {
	answer := denial(rev.UID, http.StatusForbidden, registration.CanaryRefusal)
	if rev.WantsTokens && h.trash != nil {
		answer.Warnings = []string{h.trash.Check(ctx).Token()}
	}
	return answer
}

func isCanary(rev Review) bool {
	configMap, ok := rev.Request.Object.(*corev1.ConfigMap)
	return ok && rev.DryRun && configMap.Labels[registration.CanaryLabel] == "true"
}

// refuse answers with an HTTP error, which is neither an admission nor a denial.
func (h *Handler) refuse(w http.ResponseWriter, f *fault) {
	h.metrics.failed(f.cause)
	message := runbook.Printable(runbook.Excerpt(f.err.Error()))
	h.log.Warn("review not judged", "cause", string(f.cause), "error", message)
	http.Error(w, "atmostone: "+message, statusOf[f.cause])
}

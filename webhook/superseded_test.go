package webhook

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/internal/risk"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/evidence"
	"atmostone.io/atmostone/policy/kinds"
)

var deleteOfVersion9 = strings.Replace(forceDelete, `"uid":"p1"`, `"uid":"p1","resourceVersion":"9"`, 1)

// withPod answers for the pod, and leaves the node to nodes.
func withPod(nodes evidence.Source, pod func(context.Context) facts.Answer) evidence.Source {
	return sourceFunc(func(ctx context.Context, q facts.Question) facts.Answer {
		if q == (facts.Question{Topic: kinds.Pod.One, Namespace: "db", Name: "pg-0"}) {
			return pod(ctx)
		}
		return nodes.Read(ctx, q)
	})
}

func TestOnlyACallThatTheAPIServerDropsGoesUncounted(t *testing.T) {
	stored := func(uid types.UID, version string, annotations map[string]string) facts.Answer {
		return facts.Found(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: uid, ResourceVersion: version, Annotations: annotations}})
	}
	acknowledged := map[string]string{risk.TwoWriters.Key(): risk.Accepted}
	for name, tc := range map[string]struct {
		stored            facts.Answer
		admission, denial string
	}{
		"the same version":        {stored("p1", "9", nil), "decision", "decision"},
		"a read that is older":    {stored("p1", "8", acknowledged), "decision", "decision"},
		"a read that fails":       {facts.Failed(errors.New("down")), "decision", "decision"},
		"a new status":            {stored("p1", "10", nil), "superseded", "decision"},
		"a new acknowledgement":   {stored("p1", "10", acknowledged), "superseded", "superseded"},
		"a later pod of the name": {stored("p2", "10", nil), "superseded", "superseded"},
		"gone":                    {facts.Found(), "decision", "superseded"},
	} {
		for allowed, want := range map[bool]string{true: tc.admission, false: tc.denial} {
			nodes := silentNode
			if allowed {
				nodes = evidence.NewObjects()
			}
			var log strings.Builder
			h := newTestHandler(withPod(nodes, func(context.Context) facts.Answer { return tc.stored }))
			h.log = slog.New(slog.NewTextHandler(&log, nil))
			if got := ask(t, h, post(deleteOfVersion9)).Allowed; got != allowed {
				t.Errorf("%s: allowed = %v, want %v", name, got, allowed)
			}
			h.Wait()
			counted := testutil.CollectAndCount(h.metrics.decisions) > 0
			if strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), "msg="+want) || counted != (want == "decision") {
				t.Errorf("%s, allowed = %v: want one %q, got counted = %v and:\n%s", name, allowed, want, counted, &log)
			}
		}
	}
}

func TestAReadThatHangsDelaysNoDenialAndLosesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newTestHandler(withPod(silentNode, func(ctx context.Context) facts.Answer {
			<-ctx.Done()
			return facts.Failed(ctx.Err())
		}))
		const room, denials = pendingBytes / leastWeight, 500
		start := time.Now()
		for range denials {
			ask(t, h, post(deleteOfVersion9))
		}
		if waited, pending := time.Since(start), testutil.ToFloat64(h.metrics.pending); waited > 0 || pending != room {
			t.Errorf("the answers waited %s with %v pending, want no wait and %d", waited, pending, room)
		}
		h.Wait()
		if got := testutil.ToFloat64(h.metrics.decisions); got != denials || !h.pendingRoom.TryAcquire(pendingBytes) {
			t.Errorf("counted %v of %d, or their room was not given back", got, denials)
		}
	})
}

func TestTheDenialOfAKindWithNoRowCounts(t *testing.T) {
	h := newTestHandler(evidence.NewObjects())
	owner := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "pg", ResourceVersion: "9"}}
	denial := call{decision: &policy.Decision{Outcome: policy.Deny}}
	denial.Request.Old, denial.decision.Runbook.Facts = owner, []string{"It destroys a disk."}
	h.settle(t.Context(), denial, 0)
	if h.Wait(); testutil.CollectAndCount(h.metrics.decisions) != 1 {
		t.Error("it was not counted")
	}
}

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

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

var deleteOfVersion9 = strings.Replace(forceDelete, `"uid":"p1"`, `"uid":"p1","resourceVersion":"9"`, 1)

// withPod answers for the pod, and leaves the node to nodes.
func withPod(nodes policy.Cluster, pod policy.Cluster) policy.Cluster {
	return reading(func(ctx context.Context, q policy.Query) ([]metav1.Object, error) {
		if q.Kind == kinds.Pod {
			return pod.Read(ctx, q)
		}
		return nodes.Read(ctx, q)
	})
}

func TestOnlyACallThatTheAPIServerDropsGoesUncounted(t *testing.T) {
	stored := func(uid types.UID, version string, annotations map[string]string) policy.Cluster {
		return policy.NewFake(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: "db", Name: "pg-0", UID: uid, ResourceVersion: version, Annotations: annotations,
		}})
	}
	acknowledged := map[string]string{policy.TwoWriters.Key(): policy.AckAccepted}
	for name, tc := range map[string]struct {
		stored            policy.Cluster
		admission, denial string
	}{
		"the same version":        {stored("p1", "9", nil), "decision", "decision"},
		"a read that is older":    {stored("p1", "8", acknowledged), "decision", "decision"},
		"a read that fails":       {policy.Unreadable(errors.New("down")), "decision", "decision"},
		"a new status":            {stored("p1", "10", nil), "superseded", "decision"},
		"a new acknowledgement":   {stored("p1", "10", acknowledged), "superseded", "superseded"},
		"a later pod of the name": {stored("p2", "10", nil), "superseded", "superseded"},
		"gone":                    {policy.NewFake(), "decision", "superseded"},
	} {
		for allowed, want := range map[bool]string{true: tc.admission, false: tc.denial} {
			nodes := silentNode
			if allowed {
				nodes = policy.NewFake()
			}
			var log strings.Builder
			h := newTestHandler(withPod(nodes, tc.stored))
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
		h := newTestHandler(withPod(silentNode, reading(func(ctx context.Context, _ policy.Query) ([]metav1.Object, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})))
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
	h := newTestHandler(policy.NewFake())
	owner := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "pg", ResourceVersion: "9"}}
	denial := call{decision: &policy.Decision{Outcome: policy.Deny, Acknowledged: policy.Warn}}
	denial.Request.Old, denial.decision.Runbook.Facts = owner, []string{"It destroys a disk."}
	h.settle(t.Context(), denial, 0)
	if h.Wait(); testutil.CollectAndCount(h.metrics.decisions) != 1 {
		t.Error("it was not counted")
	}
}

func TestADenialThatNothingCouldLiftCostsNoReadAfterwards(t *testing.T) {
	ready := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n7"}}
	ready.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	h := newTestHandler(withPod(policy.NewFake(ready), &policy.Fake{Fail: func(policy.Query) error {
		t.Error("the pod was read")
		return nil
	}}))
	response := ask(t, h, post(deleteOfVersion9))
	if h.Wait(); response.Allowed || testutil.CollectAndCount(h.metrics.decisions) != 1 {
		t.Errorf("want one denial on record, got %+v", response)
	}
}

package doctor

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestTheCanaryIsRepeatedOnlyForAReplicaThatHasJustTurnedReady(t *testing.T) {
	for name, tc := range map[string]struct {
		ready                       corev1.ConditionStatus
		since, routedAfter, decided time.Duration
	}{
		"new, and soon reached":  {corev1.ConditionTrue, time.Second, 2 * time.Second, 2 * time.Second},
		"new, and never reached": {corev1.ConditionTrue, time.Second, time.Hour, routingLag},
		"old":                    {corev1.ConditionTrue, time.Minute, 2 * time.Second, 0},
		"just turned unready":    {corev1.ConditionFalse, time.Second, 2 * time.Second, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			now := time.Now()
			ready := corev1.PodCondition{Type: corev1.PodReady, Status: tc.ready, LastTransitionTime: metav1.NewTime(now.Add(-tc.since))}
			e := examination{now: now, pods: []corev1.Pod{{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{ready}}}}}
			reply := e.onceRouted(t.Context(), func(context.Context) error {
				return testutil.Unless(time.Since(now) >= tc.routedAfter, "no endpoints")
			})
			if took := time.Since(now); took != tc.decided || (reply.Err == nil) != (tc.decided == tc.routedAfter) {
				t.Errorf("%s: got %v after %s", name, reply.Err, took)
			}
		})
	}
}

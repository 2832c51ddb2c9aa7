package apiserver_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/webhook"
)

// awaitEvents returns the Events of a reason once their counts add up.
func awaitEvents(t *testing.T, cluster *controlplane.ControlPlane, namespace, reason string, total int) (events []corev1.Event) {
	t.Helper()
	testutil.Await(t, "the Events", func(ctx context.Context) error {
		list, err := cluster.Client.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: "reason=" + reason})
		testutil.Must(t, err)
		events = list.Items
		sum := 0
		for _, e := range events {
			sum += int(e.Count)
		}
		return testutil.Unless(sum == total, "%d Events count %d, want %d", len(events), sum, total)
	})
	return events
}

func checkRepeatedEvents(t *testing.T, cluster *controlplane.ControlPlane) {
	scenes := stage(t, cluster, "again", pick(t, "set created with grace 0", "force on an Unreachable node"))
	guard.ForTest(t, cluster, guard.Options{})

	t.Run("of many objects", func(t *testing.T) {
		recorder, err := webhook.NewEvents(t.Context(), cluster.Config, 500)
		testutil.Must(t, err)
		const objects, namespace = 300, "many"
		kubectl(t, cluster, "create", "namespace", namespace)
		for round := range 3 {
			for i := range objects {
				pod := &corev1.ObjectReference{Kind: "Pod", Namespace: namespace, Name: fmt.Sprint("pg-", i)}
				recorder.Event(pod, corev1.EventTypeWarning, "Denied", "No.")
			}
			if events := awaitEvents(t, cluster, namespace, "Denied", objects*(round+1)); len(events) != objects {
				t.Fatalf("%d objects have %d Events", objects, len(events))
			}
		}
	})
	t.Run("of a create, which has a new UID each time", func(t *testing.T) {
		for range 3 {
			wantDenied(t, play(t, scenes[0], cases.Real), true)
		}
		if events := awaitEvents(t, cluster, scenes[0].Name, "Denied", 3); len(events) != 1 {
			t.Errorf("three attempts have %d Events", len(events))
		}
	})
	t.Run("whose ages differ", func(t *testing.T) {
		for _, silent := range []time.Duration{10 * time.Minute, 20 * time.Minute} {
			since := time.Now().Add(-silent).UTC().Format(time.RFC3339)
			kubectl(t, cluster, "patch", "node", scenes[1].Expand("$node"), "--subresource=status", "-p",
				`{"status":{"conditions":[{"type":"Ready","status":"Unknown","lastTransitionTime":"`+since+`"}]}}`)
			wantDenied(t, play(t, scenes[1], cases.Real), true)
		}
		events := awaitEvents(t, cluster, scenes[1].Name, "Denied", 2)
		if wantText(t, events[0].Message, "20m"); len(events) != 1 {
			t.Errorf("two attempts have %d Events", len(events))
		}
	})
}

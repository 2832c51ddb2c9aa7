package scan

import (
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

func TestAPodDoesNotRepeatWhatItsSetWasReportedFor(t *testing.T) {
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "pg", UID: "set"}}
	set.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(0))
	member := func(name, node string, owner types.UID) *corev1.Pod {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: name}, Spec: set.Spec.Template.Spec}
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", UID: owner, Controller: new(true)}}
		pod.Spec.NodeName = node
		return pod
	}
	in := newInspector(kube.Guard{Config: config.Default()}, "", time.Now())
	in.census.Nodes = map[string]kube.Resident{"n7": {Machine: machine.Machine{Name: "n7", State: machine.Unreachable}}}
	in.set(set)
	in.pod(member("pg-0", "n1", set.UID))
	in.pod(member("old-0", "n1", "another set"))
	in.pod(member("pg-1", "n7", set.UID))

	var got []string
	for _, f := range in.finish().Findings {
		got = append(got, fmt.Sprint(f.Kind, " ", f.Object))
	}
	if want := []string{"member_on_silent_node db/pg-1", "zero_grace db/pg", "zero_grace db/old-0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAdviceThatRepeatsIsGatheredAndCut(t *testing.T) {
	var steps []runbook.Step
	for _, name := range []string{"a", "a", "b", "c", "d", "e"} {
		steps = merge(steps, runbook.Do("Look:", runbook.Kubectl("", "get", name)))
	}
	const want = "Look:\n  kubectl get a\n  kubectl get b\n  kubectl get c\n  # and so on; -o json has them all"
	if got := (runbook.Runbook{Steps: steps}).String(); got != want {
		t.Errorf("got\n%s", got)
	}
}

package policy_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

func TestForceDelete(t *testing.T) {
	overdue, fence := terminating(30, time.Minute), postgres(`["pg-0"]`)
	serving := func(p *corev1.Pod) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	checkRows(t, defaults(), []row{
		{"Ready", onReady, force(pod()), "deny forced"},
		{"Ready, acknowledged", onReady, force(justAcked(pod())), "deny forced"},
		{"Ready, overdue", onReady, force(pod(overdue)), "deny forced or warn"},
		{"Ready, overdue and acknowledged", onReady, force(justAcked(pod(overdue))), "warn forced as acknowledged"},
		{"NotReady", onNotReady, force(pod()), "deny forced or warn"},
		{"Unreachable", onSilent, force(pod()), "deny forced or warn"},
		{"Unreachable, by a controller", onSilent, by(controller, force(pod())), "deny forced or warn"},
		{"Unreachable, by its kubelet", onSilent, by("system:node:n7", force(pod())), "nothing"},
		{"Unreadable", onUnreadable, force(pod()), "deny forced or warn"},
		{"Fenced", onFenced, force(pod()), "admit forced as node_stopped"},
		{"Fenced, and it answers", onFenced.hearing(machine.Up), force(pod()), "warn forced as node_stopped"},
		{"Gone", onGone, force(pod()), "admit forced as node_stopped"},
		{"a plain delete", onSilent, remove(pod()), "nothing"},
		{"a pod that has finished", onSilent, force(pod(failed)), "nothing"},

		{"spec 0, Ready", onReady, remove(pod(specZero)), "warn spec_zero_grace"},
		{"spec 0, NotReady", onNotReady, remove(pod(specZero)), "deny spec_zero_grace or warn"},
		{"spec 0, Unreachable", onSilent, remove(pod(specZero)), "deny spec_zero_grace or warn"},
		{"spec 0, Unreadable", onUnreadable, remove(pod(specZero)), "deny spec_zero_grace or warn"},
		{"spec 0, acknowledged on its set", onSilent.and(justAcked(set())), remove(pod(specZero)), "warn spec_zero_grace as acknowledged"},
		{"spec 0, Gone", onGone, remove(pod(specZero)), "admit forced as node_stopped"},

		{"a fenced instance that has shut down", onReady.and(fence), force(pod(instance)), "warn instance_fenced"},
		{"the same, with spec 0", onReady.and(fence), remove(pod(instance, specZero)), "warn instance_fenced"},
		{"the same, Unreachable", onSilent.and(fence), force(pod(instance)), "deny forced or warn"},
		{"a fenced instance that still serves", onReady.and(fence), force(pod(instance, serving)), "deny forced"},

		{"a forced eviction", onSilent.and(pod()), evict(zero), "deny forced or warn"},
		{"the same, of a pod that cannot be read", onSilent.failing(kinds.Pod.One), evict(zero), "deny pod_unreadable"},
		{"an ordinary eviction", onSilent.and(pod()), evict(nil), "nothing"},
		{"the same, of a pod that cannot be read", onSilent.failing(kinds.Pod.One), evict(nil), "warn pod_unreadable"},

		{"the phase written, Ready", onReady, update(pod(), pod(failed)), "deny phase_written or warn"},
		{"the phase written, Unreachable", onSilent, update(pod(), pod(failed)), "deny phase_written or warn"},
		{"the phase written, Fenced", onFenced, update(pod(), pod(failed)), "admit phase_written as node_stopped"},
		{"the phase written by a controller", onSilent, by(controller, update(pod(), pod(failed))), "nothing"},
		{"a mark removed, Ready", onReady, update(pod(), pod(unlabelled)), "deny mark_removed or warn"},
		{"a mark removed, Unreadable", onUnreadable, update(pod(), pod(unlabelled)), "deny mark_removed or warn"},
		{"a mark removed, Gone", onGone, update(pod(), pod(unlabelled)), "admit mark_removed as node_stopped"},
	})
}

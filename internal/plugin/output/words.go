package output

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// Acknowledge returns the command that sets an acknowledgement. Its reason is for the reader to replace.
func Acknowledge(ref kinds.Ref) runbook.Command {
	return ref.Plugin("ack", "--reason", policy.ReasonPlaceholder)
}

// LiftTaint is the step that ends a release.
func LiftTaint(node kinds.Ref) runbook.Step {
	return runbook.Do("The taint keeps every pod off a node. Lift it once the machine is repaired, or delete the Node:",
		node.Plugin("release", "--undo"))
}

// Status returns the word that `kubectl get` shows for an object in this phase.
func Status[Phase ~string](object metav1.Object, phase Phase) string {
	if object.GetDeletionTimestamp() != nil {
		return "Terminating"
	}
	return string(phase)
}

// Waiting returns the scheduler's or the kubelet's word on why a pod has not started, if there is one.
func Waiting(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return runbook.Excerpt(condition.Message)
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		if container.State.Waiting != nil {
			return runbook.Excerpt(container.State.Waiting.Reason)
		}
	}
	return ""
}

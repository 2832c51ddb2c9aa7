package policy

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/runbook"
)

// OutOfServiceTaint returns the taint by which a person vouches that a machine is off.
func OutOfServiceTaint() corev1.Taint {
	return corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute}
}

// FenceStep is the safe way to free the pods of a node that cannot confirm anything.
func (e NodeEvidence) FenceStep() runbook.Step {
	if e.Node != nil && HasTaint(e.Node, corev1.TaintNodeOutOfService) {
		return runbook.Do("The safe way: make sure that " + e.Machine() + " is off, and wait. It has the out-of-service taint, " +
			"so Kubernetes frees its pods once it stops reading Ready, within a minute.")
	}
	lead, taint := "The safe way:", OutOfServiceTaint()
	if e.State == Unreadable {
		// The node may be perfectly well, so nobody should power it off on this alone.
		lead = "The safe way: try again, and look at the node yourself. If it is silent,"
	}
	return runbook.Do(
		lead+" power off "+e.Machine()+", then let Kubernetes free its pods and volumes:",
		runbook.Kubectl("", "taint", "node", e.Name, taint.ToString()))
}

// memberAtRisk starts the hazard of any request that could free the name of a member that may be
// running. It needs the acknowledgement, unless the node has stopped.
func (in *inquiry) memberAtRisk(reason Reason, pod *corev1.Pod) *hazard {
	node := in.facts.Node(pod.Spec.NodeName)
	h := &hazard{reason: reason, verdict: needsAcknowledge, object: pod, node: &node, forces: true}
	where := fmt.Sprintf("on %s, which %s.", node.Name, node.Describe(in.facts.now))
	h.ack = in.acknowledgement(pod)
	if node.State.Stopped() {
		h.verdict, h.waiver = alwaysAdmit, ReasonNodeStopped
		h.say(fmt.Sprintf("%s was %s", RefTo(pod), where))
		return h
	}
	h.say(fmt.Sprintf("%s may still be running %s", RefTo(pod), where))
	if node.State != Ready {
		h.safeWay = append(h.safeWay, node.FenceStep())
	}
	if h.ack.State != Valid {
		in.lookBeyondPod(h, pod)
	}
	return h
}

// lookBeyondPod lets the acknowledgement on a silent Node cover its member. That is also the way
// for a pod whose namespace is gone, which can no longer be annotated.
func (in *inquiry) lookBeyondPod(h *hazard, pod *corev1.Pod) {
	namespace, err := in.facts.Namespace(pod.Namespace)
	orphaned := namespace == nil && err == nil
	if h.node.State.Silent() {
		onNode := in.config.Acknowledgement(h.node.Node, in.facts.now)
		if onNode.State == Valid || orphaned {
			h.ack = onNode
		} else {
			// The denial goes on offering the pod's, since the Node's would disarm all its members.
			h.say(onNode.Problem(in.facts.now))
		}
	} else if orphaned {
		h.override = []runbook.Step{runbook.Do(
			"To accept the risk instead, bring back the pod's namespace, then repeat the "+in.verb()+":",
			append([]string{runbook.Kubectl("", "create", "namespace", pod.Namespace)}, h.ack.Commands()...)...)}
	}
}

// hear asks the witness. An answer from a machine that is marked as off is worth a warning.
func (in *inquiry) hear(h *hazard) {
	h.witness = in.witness(*h.node)
	if h.witness == Answered && h.waiver == ReasonNodeStopped {
		h.verdict = alwaysWarn
	}
}

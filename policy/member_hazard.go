package policy

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// memberHazard is that of any request that could free the name of a member that may be running.
type memberHazard struct {
	hazard
	pod *corev1.Pod
	// unusedOnNode is an acknowledgement on the pod's Node that does not count.
	unusedOnNode Acknowledgement
	// orphaned means that the pod's namespace is gone, so that it can no longer be annotated.
	orphaned bool
}

func (in *inquiry) observeMember(pod *corev1.Pod, probe bool) memberHazard {
	in.view.Prefetch(kinds.Namespace, "", pod.Namespace)
	// Only a Ready node's state needs its Lease, and Kubernetes takes Ready from the pods of any other.
	if PodReady(pod) {
		in.view.Prefetch(kinds.Lease, "", pod.Spec.NodeName)
	}
	node := in.observeMachine(pod.Spec.NodeName, probe)
	h := memberHazard{hazard: in.newHazard(TwoWriters, pod), pod: pod}
	h.machine, h.forces = &node, true
	if node.State.Stopped() || h.ack.State == AckValid {
		return h
	}
	namespace, err := in.view.Namespace(pod.Namespace)
	h.orphaned = namespace == nil && err == nil
	if node.State.Silent() {
		// The acknowledgement on a silent Node covers its members. A denial offers it only where the
		// pod's cannot be set, since it disarms them all.
		if onNode := in.stored(TwoWriters, node.Node); onNode.State == AckValid || h.orphaned {
			h.ack = onNode
		} else {
			h.unusedOnNode = onNode
		}
	}
	return h
}

// acknowledgedBySet lets the acknowledgement on a pod's StatefulSet stand for the pod's own.
func (in *inquiry) acknowledgedBySet(pod *corev1.Pod, own Acknowledgement) Acknowledgement {
	if own.State == AckValid {
		return own
	}
	if set, _ := in.view.SetOf(pod); set != nil {
		if ack := in.stored(TwoWriters, set); ack.State == AckValid {
			return ack
		}
	}
	return own
}

// describeMember starts a message with where the member is, and how to fence its node.
func (h memberHazard) describeMember(in *inquiry) (m message) {
	node, now := h.machine, in.view.Now()
	where := fmt.Sprintf("on %s, which %s.", node.Name, node.Describe(now))
	if node.State.Stopped() {
		m.add(fmt.Sprintf("%s was %s", kinds.RefTo(h.pod), where))
		return m
	}
	m.add(fmt.Sprintf("%s may still be running %s", kinds.RefTo(h.pod), where), h.unusedOnNode.Problem(now))
	if node.State != machine.Ready {
		m.adviseLostNode(node)
	}
	if h.orphaned && !node.State.Silent() {
		m.overrideWith("Or accept the risk: create the pod's namespace again, annotate the pod, and then repeat the "+in.verb()+":",
			append([]runbook.Command{kinds.Namespace.Ref("", h.pod.Namespace).Kubectl("create")}, h.ack.Commands()...)...)
	}
	return m
}

// adviseLostNode gives the safe way for a node that is not Ready.
func (m *message) adviseLostNode(node *machine.Machine) {
	lead := "The safe way:"
	switch {
	case node.State == machine.Unreadable: // It may be perfectly well, so nobody should power it off on this alone.
		m.advise(retryRead)
		lead = "If the node is unreachable, a cluster administrator can"
	case node.From(machine.OutOfServiceTaint).Reading != machine.Off:
		m.advise("The safe way: wait for " + node.Name + " to come back.")
		lead = "If it does not, a cluster administrator can"
	}
	m.safeWay = append(m.safeWay, node.FenceStep(lead))
}

// powerOffNow is for a request that was admitted on somebody's word that the machine is off.
func powerOffNow(node *machine.Machine) string {
	return "If " + node.Label() + " is not off, power it off now."
}

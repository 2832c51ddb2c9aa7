package policy

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/runbook"
)

// The verdicts on a person's request about a node that holds members. Automation is admitted.
var (
	//                           plain, acknowledged on the Node
	nodeDeleted       = verdict{Deny, Warn}
	fencedNodeDeleted = verdict{Admit, Admit}
	liveNodeTainted   = verdict{Deny, Warn}
	silentNodeTainted = verdict{Warn, Warn} // the safe road, once the machine is off
)

// checkNode guards the two requests after which the pod garbage collector forces every pod of a node.
// Refusing the collector would be too late, since it first marks the pods as Failed.
func checkNode(in *inquiry) *hazard {
	if node, ok := deleted[*corev1.Node](in.request); ok && node.DeletionTimestamp == nil {
		return in.nodeAtRisk(ReasonNodeDeleted, node, in.judgeNodeDelete)
	}
	old, node, ok := updated[*corev1.Node](in.request)
	if ok && HasTaint(node, corev1.TaintNodeOutOfService) && !HasTaint(old, corev1.TaintNodeOutOfService) {
		return in.nodeAtRisk(ReasonOutOfService, old, in.judgeTaint)
	}
	return nil
}

func (in *inquiry) nodeAtRisk(reason Reason, node *corev1.Node, judge func(*hazard)) *hazard {
	members, err := in.config.MembersOn(in.facts, node.Name)
	if len(members) == 0 && err == nil {
		return nil
	}
	evidence := in.facts.Assess(node)
	h := &hazard{reason: reason, object: node, node: &evidence, ack: in.acknowledgement(node), peopleOnly: true}
	holds := "may hold members that are still running"
	if err == nil {
		holds = fmt.Sprintf("holds %s that may still be running: %s",
			runbook.Count(len(members), "member"), runbook.List(names(members)))
	}
	h.say(fmt.Sprintf("%s %s, and %s.", node.Name, evidence.Describe(in.facts.now), holds))
	if in.caller == Automation {
		h.verdict, h.waiver = alwaysAdmit, ReasonAutomation
		in.hear(h)
	} else {
		judge(h)
	}
	return h
}

func (in *inquiry) judgeNodeDelete(h *hazard) {
	h.verdict = nodeDeleted
	if h.node.State == Fenced {
		h.verdict, h.waiver = fencedNodeDeleted, ReasonNodeStopped
	}
	in.hear(h)
	h.say("Deleting the Node does not stop them, and starts a second of each on the same data.")
	adviseStopping(h)
	h.override = confirmMachineIsOff(h, "Kubernetes recommends deleting a Node once its machine is confirmed to be off. "+
		"To give that confirmation, then repeat the delete:")
}

func (in *inquiry) judgeTaint(h *hazard) {
	in.hear(h)
	sign, alive := in.facts.SignOfLife(*h.node)
	h.say(sign, "The out-of-service taint is your word that the machine is off. If it is not, each gets a second writer.")
	if !alive && h.witness != Answered {
		h.verdict = silentNodeTainted
		return
	}
	h.verdict = liveNodeTainted
	adviseStopping(h)
	if alive {
		h.advise("If you have just powered it off, repeat this in a minute, when its Lease has run out.")
	}
	h.override = confirmMachineIsOff(h, "If you have seen that the machine is off, say so, then repeat the change:")
}

// SignOfLife reports whether the API server shows that the node is, or may be, up. The sentence
// says why, where the node's state does not. The witness is a further sign, which only the guard sees.
func (f *Facts) SignOfLife(node NodeEvidence) (sentence string, alive bool) {
	if node.State == Ready {
		return "", true
	}
	lease, err := f.Lease(node.Name)
	switch {
	case err != nil || node.State == Unreadable:
		return "Its kubelet may still be renewing its Lease.", true
	case lease.Fresh:
		return fmt.Sprintf("Its kubelet renewed its Lease %s ago.", runbook.Age(f.now.Sub(lease.Renewed))), true
	}
	return "", false
}

func adviseStopping(h *hazard) {
	if h.node.State != Ready {
		h.safeWay = append(h.safeWay, h.node.FenceStep())
		return
	}
	h.advise("The safe way: have its kubelet stop them first:", runbook.Kubectl("", "drain", h.node.Name, "--ignore-daemonsets"))
}

func confirmMachineIsOff(h *hazard, text string) []runbook.Step {
	return []runbook.Step{runbook.Do(text, h.ack.Commands()...)}
}

package policy

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// The rule node guards the two requests after which the pod garbage collector forces every pod of a node
// that holds members. Refusing the collector would be too late, since it first marks the pods as Failed.

type nodeSituation struct {
	// way is ReasonNodeDeleted, ReasonOutOfService or ReasonTaintLifted.
	way    Reason
	caller Caller
	node   machine.NodeState
	life   machine.Life
	// unconfirmed means that the cloud's shutdown taint is required, and is not there.
	unconfirmed bool
	// undrained means that its kubelet is running, or may be, and that no finalizer holds the Node for a drain.
	undrained bool
}

func (s nodeSituation) table() verdict {
	switch {
	case s.way == ReasonTaintLifted && s.caller == Person && s.node.Troubled():
		return warn(s.way)
	case s.way == ReasonTaintLifted:
		return verdict{}
	case s.caller == Automation && s.way == ReasonNodeDeleted && s.undrained && s.node != machine.Fenced:
		return denyAnyone(s.way, s.caller)
	case s.caller == Automation:
		return admit(s.way).because(ReasonAutomation)
	case s.way == ReasonOutOfService && s.life == machine.NoSign && !s.unconfirmed: // The safe way, once the machine is off.
		return warn(s.way)
	case s.way == ReasonOutOfService, s.node != machine.Fenced:
		return denyUnlessAcknowledged(s.way)
	case s.life == machine.SeenUp:
		return warn(s.way).because(ReasonNodeStopped)
	default:
		return admit(s.way).because(ReasonNodeStopped)
	}
}

type nodeFinding struct {
	nodeSituation
	hazard
	// unlisted means that the members could not be read.
	unlisted bool
}

func observeNode(in *inquiry) finding {
	node, deletes := deleted[*corev1.Node](in.request)
	_, next, updates := updated[*corev1.Node](in.request)
	var way Reason
	switch {
	case deletes && node.DeletionTimestamp == nil:
		way = ReasonNodeDeleted
	case updates && machine.HasTaint(next, corev1.TaintNodeOutOfService) && !machine.HasTaint(node, corev1.TaintNodeOutOfService):
		way = ReasonOutOfService
	case updates && !machine.HasTaint(next, corev1.TaintNodeOutOfService) && machine.HasTaint(node, corev1.TaintNodeOutOfService):
		m := in.view.MachineOf(next)
		return nodeFinding{
			nodeSituation: nodeSituation{way: ReasonTaintLifted, caller: in.caller, node: m.State},
			hazard:        hazard{object: node, machine: &m},
		}
	default:
		return nil
	}
	// The Lease often settles the verdict, so it goes out with the probes, and before a list that may hang.
	m, unheld := machine.Of(node), way == ReasonNodeDeleted && !in.config.heldForDrain(node)
	needsLease := !m.RestsOnLease() && (unheld || way == ReasonOutOfService && in.caller == Person)
	if needsLease {
		in.view.Prefetch(kinds.Lease, "", node.Name)
	}
	m = in.probe(in.view.MachineOf(node))
	withLease := m
	if needsLease {
		withLease = m.With(in.view.Lease(node.Name))
	}
	members, err := in.config.MembersOn(in.view, node.Name)
	if len(members) == 0 && err == nil {
		return nil
	}
	// Only the Lease counts against automation. The witness may get its answer from a reused address, and would block a cloud's failover.
	undrained := unheld && withLease.KubeletMayRun()
	if way == ReasonOutOfService || undrained && in.caller == Automation {
		m = withLease
	}
	unconfirmed := in.config.Power.RequireShutdownTaint && !machine.HasTaint(node, machine.ShutdownTaintKey)
	f := nodeFinding{nodeSituation{way, in.caller, m.State, m.Life, unconfirmed, undrained}, in.newHazard(TwoWriters, node), err != nil}
	for _, pod := range members {
		f.affected = append(f.affected, kinds.RefTo(pod))
	}
	f.machine, f.peopleOnly, f.forces = &m, !undrained, undrained && in.caller == Automation
	if way == ReasonOutOfService {
		// The trail takes this for why the taint was added, so that of an acknowledgement that does not count must go.
		if reason := releaseReason(node, next); reason != "" || f.ack.State != AckValid {
			f.ack.Reason = reason
		}
	}
	return f
}

// heldForDrain gives an unknown finalizer the benefit of the doubt, since its controller could otherwise never remove a node.
func (c Config) heldForDrain(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Finalizers, func(name string) bool {
		finalizer, known := c.finalizerNamed(name)
		return !known || finalizer.Drains
	})
}

func (f nodeFinding) describe(in *inquiry, v verdict) (m message) {
	node, now := f.machine, in.view.Now()
	if f.way == ReasonTaintLifted {
		m.add(fmt.Sprintf("%s %s.", node.Name, node.Describe(now)),
			"Without the out-of-service taint, Kubernetes stops moving its pods and volumes. Leave it on until the machine is repaired.")
		return m
	}
	holds := "may hold stateful pods that are still running"
	if !f.unlisted {
		holds = fmt.Sprintf("holds %s that may still be running: %s",
			runbook.Count(len(f.affected), "stateful pod"), runbook.List(names(f.affected)))
	}
	m.add(fmt.Sprintf("%s %s, and %s.", node.Name, node.Describe(now), holds))
	if v.waiver == ReasonAutomation {
		return m
	}
	m.afterwards = powerOffNow(node)
	switch {
	case f.node == machine.Ready:
		m.advise("The safe way: drain it first, so that its kubelet stops the pods:", node.Drain())
	case f.caller == Automation:
		m.add(node.LeaseSentence(now))
		m.advise("The safe way: drain it, or power off " + node.Label() + " and repeat the delete in a minute, when its Lease has run out.")
	case f.node == machine.Unreadable:
		m.advise(retryRead)
	case f.way == ReasonOutOfService && f.unconfirmed:
		m.add(machine.ShutdownTaintSentence)
		m.advise("The safe way: power off " + node.Label() + ", wait for the taint " + machine.ShutdownTaintKey +
			", and repeat the change.")
	case f.way == ReasonOutOfService:
		m.advise("The safe way: power off " + node.Label() + ", wait a minute, and repeat the change.")
	default:
		m.safeWay = append(m.safeWay, node.FenceStep("The safe way:"))
	}
	if f.way == ReasonNodeDeleted {
		effect := "Deleting the Node stops no pod. Kubernetes starts each one again elsewhere, so it could run twice."
		if f.node == machine.Ready && in.config.heldForDrain(node.Node) {
			effect = "Deleting the Node stops its pods only if its finalizer drains it. Any that is not stopped could run twice."
			m.afterwards = "Check that the node is being drained."
		}
		m.add(effect)
		m.overrideWith("Or, if you have seen that the machine is off, say so, and then repeat the delete:", f.ack.Commands()...)
		return m
	}
	m.add(node.LeaseSentence(now), "The out-of-service taint tells Kubernetes that the machine is off. "+
		"If it is not, each such pod will run twice.")
	if why := machine.NotEvicted(in.request.Object.(*corev1.Node), nil); why != "" {
		m.add("Kubernetes moves only the pods that are already terminating, because " + why + ".")
	}
	if f.node == machine.Ready && !f.unconfirmed {
		m.advise("If you have just powered it off, repeat this in a minute, when its Lease has run out.")
	}
	m.overrideWith("Or, if you have seen that the machine is off, say so, and then repeat the change:", f.ack.Commands()...)
	return m
}

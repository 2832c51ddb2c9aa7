package policy

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// The rule finalizer guards the cleanup that a finalizer stands for.

// finalized is what loses a finalizer.
type finalized string

const (
	runningMember finalized = "running member"
	stoppedMember finalized = "stopped member"
	// otherObject is a Node, a Namespace, a claim or a volume.
	otherObject finalized = "other object"
)

type finalizerSituation struct {
	on     finalized
	caller Caller
	// freesName means that nothing else holds the pod.
	freesName bool
	node      machine.NodeState
}

func (s finalizerSituation) table() verdict {
	const removed = ReasonFinalizerRemoved
	switch {
	case s.routine():
		return verdict{}
	case s.on == otherObject:
		return denyUnlessAcknowledged(removed)
	case s.on == stoppedMember:
		return warn(removed)
	case s.node.Stopped():
		return admit(removed).because(ReasonNodeStopped)
	case s.caller == Person:
		return denyUnlessAcknowledged(removed)
	case s.node == machine.Ready:
		return admit(removed).because(ReasonAutomation)
	default:
		return verdict{hazard: removed, plain: Deny, acknowledged: Admit}
	}
}

// routine is a controller's own cleanup, which needs no fact to be read.
func (s finalizerSituation) routine() bool {
	return s.caller == Automation && (s.on != runningMember || !s.freesName)
}

type finalizerFinding struct {
	finalizerSituation
	memberHazard
}

func observeFinalizer(in *inquiry) finding {
	old, object, ok := updated[metav1.Object](in.request)
	if !ok {
		return nil
	}
	removed := removedFinalizers(old, object)
	if len(removed) == 0 {
		return nil
	}
	f := finalizerFinding{finalizerSituation: finalizerSituation{caller: in.caller}}
	switch old := old.(type) {
	case *corev1.Node, *corev1.Namespace, *corev1.PersistentVolumeClaim, *corev1.PersistentVolume:
		f.on, f.hazard = otherObject, in.newHazard(RiskOf(old), old)
	case *corev1.Pod:
		if !in.config.IsMember(old) {
			return nil
		}
		f.on, f.object = stoppedMember, old
		if MayBeRunning(old) {
			f.on, f.freesName = runningMember, len(object.GetFinalizers()) == 0 && AwaitsOnlyFinalizers(old)
		}
		if f.on == runningMember && !f.routine() {
			f.memberHazard = in.observeMember(old, false)
			f.node = f.machine.State
		}
	default:
		return nil
	}
	f.finalizers, f.peopleOnly = removed, in.caller == Person && (!f.freesName || f.node == machine.Ready)
	return f
}

func (f finalizerFinding) describe(in *inquiry, _ verdict) (m message) {
	switch ref := kinds.RefTo(f.object); f.on {
	case stoppedMember:
		m.add(fmt.Sprintf("%s is not running, but removing its finalizer skips a controller's cleanup.", ref))
		m.afterwards = "Check that this cleanup was done."
	case runningMember:
		m = f.describeMember(in)
		switch {
		case f.node.Stopped():
		case f.freesName:
			m.add(fmt.Sprintf("Removing its last finalizer deletes it now, and could start a second %s %s.", ref.Name, Beside(f.pod)))
		default:
			m.add("Removing its finalizer skips a controller's cleanup, and does not stop the pod.")
		}
		if f.node == machine.Ready {
			adviseController(&m, ref)
		}
	case otherObject:
		m.add(fmt.Sprintf("Removing a finalizer from %s skips a controller's cleanup.", ref.Noun()))
		m.add(in.config.LeftBehind(in.view, f.object)...)
		m.afterwards = "Check that this cleanup was done."
		adviseController(&m, ref)
		if namespace, ok := f.object.(*corev1.Namespace); ok && DiscoveryFails(namespace) {
			m.safeWay = append(m.safeWay, FixDiscovery())
		}
	}
	for _, finalizer := range f.finalizers[:min(len(f.finalizers), runbook.MaxListed)] {
		m.add(in.config.DescribeFinalizer(finalizer))
	}
	return m
}

func adviseController(m *message, object kinds.Ref) {
	m.advise("The safe way: find out what that controller waits for. It removes the finalizer once it is done:", object.Kubectl("describe"))
}

package policy

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// The rule force-delete guards every way to free a member's name before its kubelet has confirmed the stop.

type forceSituation struct {
	// way is ReasonForced for a delete or an eviction, or else what the request does instead.
	way  Reason
	node machine.NodeState
	// seenUp is a sign of life from the machine.
	seenUp bool
	// specZero means that it is the pod's own spec that makes the request forced, or that may.
	specZero bool
	// overdue means that the pod is well past its deadline.
	overdue bool
	// shutDown means that it is a fenced Postgres instance, and reports that it is not Ready.
	shutDown bool
}

func (s forceSituation) table() verdict {
	switch {
	case s.way == ReasonPodUnreadable && s.specZero: // Only its spec could make it forced. Drains go on, as when the guard is down.
		return warn(s.way)
	case s.way == ReasonPodUnreadable:
		return deny(s.way)
	case s.node.Stopped() && s.seenUp:
		return warn(s.way).because(ReasonNodeStopped)
	case s.node.Stopped():
		return admit(s.way).because(ReasonNodeStopped)
	case s.way != ReasonForced:
		return denyUnlessAcknowledged(s.way)
	case s.node != machine.Ready && s.specZero:
		return denyUnlessAcknowledged(ReasonSpecZeroGrace)
	case s.node != machine.Ready:
		return denyUnlessAcknowledged(ReasonForced)
	case s.shutDown:
		return warn(ReasonInstanceFenced)
	case s.specZero: // The caller had no say, and rollouts must work.
		return warn(ReasonSpecZeroGrace)
	case s.overdue:
		return denyUnlessAcknowledged(ReasonForced)
	default: // --now is nearly as quick, and safe.
		return deny(ReasonForced)
	}
}

type forceFinding struct {
	forceSituation
	memberHazard
	// fenceListed means that the pod's Cluster has asked it to shut Postgres down.
	fenceListed bool
	lostMarks   []string
}

func observeForceDelete(in *inquiry) finding {
	if pod, ok := deleted[*corev1.Pod](in.request); ok {
		return in.observePodDelete(pod)
	}
	if eviction, ok := in.request.Object.(*policyv1.Eviction); ok {
		return in.observeEviction(eviction)
	}
	if old, pod, ok := updated[*corev1.Pod](in.request); ok {
		return in.observePodUpdate(old, pod)
	}
	return nil
}

// isForced computes the effective grace period. A collection delete and an eviction show admission
// their options before defaulting.
func isForced(grace *int64, pod *corev1.Pod) bool {
	if pod.DeletionTimestamp != nil {
		// A stored 0 marks the API server's second call for a delete that is already decided.
		return isZero(grace) && !AwaitsOnlyFinalizers(pod)
	}
	return isZero(grace) || grace == nil && isZero(pod.Spec.TerminationGracePeriodSeconds)
}

func (in *inquiry) observePodDelete(pod *corev1.Pod) finding {
	if !in.config.IsMember(pod) || !MayBeRunning(pod) || !isForced(in.request.Grace, pod) {
		return nil
	}
	f := forceFinding{memberHazard: in.observeMember(pod, true)}
	f.way, f.node, f.seenUp = ReasonForced, f.machine.State, f.machine.Life == machine.SeenUp
	if f.node.Stopped() {
		return f
	}
	f.specZero = pod.DeletionTimestamp == nil && isZero(pod.Spec.TerminationGracePeriodSeconds)
	f.overdue, f.fenceListed = Overdue(pod, in.view.Now()), IsFenced(in.view, pod)
	f.shutDown = f.fenceListed && !PodReady(pod)
	if f.specZero && f.node != machine.Ready {
		f.ack = in.acknowledgedBySet(pod, f.ack)
	}
	return f
}

// observeEviction reads the pod, since an eviction carries only its name.
func (in *inquiry) observeEviction(eviction *policyv1.Eviction) finding {
	grace := in.request.Grace
	// Reading the pod behind every ordinary eviction would put the guard in the path of every drain.
	if !isZero(grace) && (grace != nil || !disks.EndsInOrdinal(eviction.Name)) {
		return nil
	}
	pod, err := in.view.Pod(eviction.Namespace, eviction.Name)
	if err != nil {
		var f forceFinding
		f.way, f.specZero, f.object, f.forces = ReasonPodUnreadable, grace == nil, eviction, true
		return f
	}
	if pod == nil || ownKubelet(in.request.User, pod) {
		return nil
	}
	return in.observePodDelete(pod)
}

// observePodUpdate finds two updates that come to the same as a forced delete.
func (in *inquiry) observePodUpdate(old, pod *corev1.Pod) finding {
	if in.caller != Person || !in.config.IsMember(old) || !MayBeRunning(old) {
		return nil
	}
	f := forceFinding{lostMarks: in.config.lostMarks(old, pod)}
	switch {
	case finished(pod):
		f.way = ReasonPhaseWritten
	case len(f.lostMarks) > 0:
		f.way = ReasonMarkRemoved
	default:
		return nil
	}
	f.memberHazard = in.observeMember(old, false)
	f.node, f.peopleOnly = f.machine.State, true
	return f
}

func (f forceFinding) describe(in *inquiry, _ verdict) (m message) {
	ref := kinds.RefTo(f.object)
	if f.way == ReasonPodUnreadable {
		m.add(fmt.Sprintf("%s could not be read, so this eviction may be a force delete of a stateful pod that is still running.", ref))
		m.afterwards = fixAccess
		m.advise(retryRead)
		m.advise("Or give the drain a --grace-period above 0, which needs no read. This prints the pod's own:",
			ref.Kubectl("get", "-o", "jsonpath={.spec.terminationGracePeriodSeconds}"))
		return m
	}
	m = f.describeMember(in)
	switch {
	case f.way == ReasonPhaseWritten:
		m.add(fmt.Sprintf("Setting its phase to %s makes its controller force delete it, and start a second %s.",
			in.request.Object.(*corev1.Pod).Status.Phase, ref.Name))
		if f.node == machine.Ready {
			f.adviseGraceful(in, &m)
		}
	case f.way == ReasonMarkRemoved:
		m.add(fmt.Sprintf("Without %s, it may no longer be known as a pod that must never run twice.", runbook.List(f.lostMarks)))
		if f.node == machine.Ready {
			m.advise("The safe way: leave it on this pod. Change the manifest or the template, so that the next pod lacks it.")
		}
	case !f.node.Stopped():
		f.describeDelete(in, &m)
	case f.seenUp:
		m.afterwards = powerOffNow(f.machine)
	}
	return m
}

func (f forceFinding) describeDelete(in *inquiry, m *message) {
	ref := kinds.RefTo(f.pod)
	if f.specZero {
		m.add("Its spec has terminationGracePeriodSeconds: 0, so every delete of it is a force delete.")
		if f.node == machine.Ready {
			m.afterwards = raiseGrace
		} else {
			m.remedy = raiseGrace
		}
	}
	m.add(fmt.Sprintf("A force delete could start a second %s %s.", ref.Name, Beside(f.pod)))
	if f.ack.State == AckValid && f.node.Silent() && len(disks.Mounted(&f.pod.Spec)) > 0 && len(f.machine.Node.Status.VolumesAttached) > 0 {
		m.add("Its volume stays attached to " + f.machine.Name +
			" for at least six more minutes, and the new pod waits. The out-of-service taint detaches it at once.")
	}
	switch {
	case f.node != machine.Ready && f.fenceListed:
		m.add("It is listed in " + FenceAnnotation + ", but may never have seen that, so Postgres may still be running.")
	case f.node != machine.Ready:
	case f.shutDown:
		m.add("Admitted, since the instance is fenced and reports that it is not Ready.")
	case f.overdue:
		m.add(fmt.Sprintf("It should have stopped %s ago, and the kubelet has not confirmed that it has.",
			runbook.Age(in.view.Now().Sub(f.pod.DeletionTimestamp.Time))))
		m.advise("The safe way: find what holds it, such as a process or an unmount that hangs, and fix that:", ref.Kubectl("describe"))
	default:
		f.adviseGraceful(in, m)
		later := fmt.Sprintf("On a Ready node, the annotation %s overrides this only once the pod is still terminating "+
			"%s after its grace period.", TwoWriters.Key(), runbook.Age(OverdueAfter))
		m.overrideWith(later)
		if f.pod.DeletionTimestamp != nil {
			m.overrideWith(later+" To end its grace period now, which does not stop it sooner:",
				ref.Kubectl("delete", "--now", "--wait=false"))
		}
	}
}

// adviseGraceful is the safe way on a Ready node.
func (f forceFinding) adviseGraceful(in *inquiry, m *message) {
	switch _, evicts := in.request.Object.(*policyv1.Eviction); {
	case evicts:
		m.advise("The safe way: give the drain a grace period above 0, or -1 for each pod's own. It then waits until the pod has stopped:",
			f.machine.Drain().With("--grace-period=-1"))
	case f.pod.DeletionTimestamp != nil:
		m.advise("The safe way: wait. The kubelet is already stopping it, and a shorter grace period does not hurry that. "+
			"To see how far it is:", kinds.RefTo(f.pod).Kubectl("describe"))
	default:
		m.advise("The safe way: use --now in place of --force. It is nearly as quick, and waits until the pod has stopped:",
			kinds.RefTo(f.pod).Kubectl("delete", "--now"))
	}
}

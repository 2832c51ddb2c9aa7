package policy

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"atmostone.io/atmostone/policy/runbook"
)

// forceDeleteVerdicts judges a delete or an eviction, with an effective grace period of 0, of a member
// that may be running.
var forceDeleteVerdicts = map[NodeState]verdict{
	//           plain, acknowledged
	Fenced:      {Admit, Admit},
	Gone:        {Admit, Admit},
	Unreachable: {Deny, Warn},
	NotReady:    {Deny, Warn},
	Unreadable:  {Deny, Warn},
	Ready:       {Deny, Deny}, // --now is nearly as quick, and safe
}

// The exceptions on a Ready node.
var (
	readyButOverdue        = verdict{Deny, Warn}
	readyButSpecSaysZero   = verdict{Warn, Warn} // the caller had no say, and rollouts must work
	readyButInstanceFenced = verdict{Warn, Warn} // Postgres has shut down
)

// checkForceDelete guards every way to free a member's name before its kubelet has confirmed the stop.
func checkForceDelete(in *inquiry) *hazard {
	if pod, ok := deleted[*corev1.Pod](in.request); ok {
		return in.forcedDelete(pod)
	}
	if eviction, ok := in.request.Object.(*policyv1.Eviction); ok {
		return in.forcedEviction(eviction)
	}
	if old, pod, ok := updated[*corev1.Pod](in.request); ok {
		return in.forcedByUpdate(old, pod)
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

func (in *inquiry) forcedDelete(pod *corev1.Pod) *hazard {
	if !in.config.IsMember(pod) || !MayBeRunning(pod) || !isForced(in.request.Grace, pod) {
		return nil
	}
	h := in.memberAtRisk(ReasonForced, pod)
	h.verdict = forceDeleteVerdicts[h.node.State]
	in.hear(h)
	if h.node.State.Stopped() {
		return h
	}
	specSaysZero := pod.DeletionTimestamp == nil && isZero(pod.Spec.TerminationGracePeriodSeconds)
	if specSaysZero {
		h.reason = ReasonSpecZeroGrace
		h.say("Its spec has terminationGracePeriodSeconds: 0, so every delete of it is forced.")
	}
	h.say(fmt.Sprintf("A forced delete could start a second %s on the same data.", pod.Name))
	fenced := in.facts.IsFenced(pod)
	switch {
	case h.node.State != Ready:
		if specSaysZero {
			in.acceptFromSet(h, pod)
		}
		if fenced {
			h.say("It is listed in " + FenceAnnotation + ", but an instance fences itself: the fence may never have arrived.")
		}
	case fenced && !podReady(pod):
		h.reason, h.verdict = ReasonInstanceFenced, readyButInstanceFenced
		h.say("Admitted, since the instance is fenced and reports that it is not Ready.")
	case specSaysZero:
		h.verdict = readyButSpecSaysZero
	case Overdue(pod, in.facts.now):
		h.verdict = readyButOverdue
		h.say(fmt.Sprintf("It should have stopped %s ago, and the kubelet has not confirmed that it has.",
			runbook.Age(in.facts.now.Sub(pod.DeletionTimestamp.Time))))
		h.advise("The safe way: find what holds it, such as a process or an unmount that hangs, and mend that:",
			RefTo(pod).Kubectl("describe"))
	default:
		adviseDeleteNow(h, pod)
		h.override = []runbook.Step{runbook.Do(fmt.Sprintf(
			"%s does not apply on a Ready node until the pod is %s overdue.", AckAtMostOne, runbook.Age(OverdueAfter)))}
	}
	return h
}

func adviseDeleteNow(h *hazard, pod *corev1.Pod) {
	h.advise("The safe way is nearly as quick, because the kubelet is there to confirm the stop:",
		RefTo(pod).Kubectl("delete", "--now"))
}

// acceptFromSet lets the acknowledgement on a pod's StatefulSet stand for the pod's own.
func (in *inquiry) acceptFromSet(h *hazard, pod *corev1.Pod) {
	if h.ack.State == Valid {
		return
	}
	if set, _ := in.facts.SetOf(pod); set != nil {
		if ack := in.config.Acknowledgement(set, in.facts.now); ack.State == Valid {
			h.ack = ack
		}
	}
}

// forcedEviction reads the pod, since an eviction carries only its name.
func (in *inquiry) forcedEviction(eviction *policyv1.Eviction) *hazard {
	grace := in.request.Grace
	// Reading the pod behind every ordinary eviction would put the guard in the path of every drain.
	if !isZero(grace) && (grace != nil || !endsInOrdinal(eviction.Name)) {
		return nil
	}
	pod, err := in.facts.Pod(eviction.Namespace, eviction.Name)
	if err != nil {
		h := &hazard{reason: ReasonPodUnreadable, verdict: alwaysDeny, object: eviction, forces: true}
		h.say(fmt.Sprintf("%s could not be read, so this eviction may be a forced delete of a running member.", RefTo(eviction)))
		h.advise("The safe way: try again. If this lasts, mend the guard's access to the API server.")
		h.advise("An eviction that names a grace period above 0 needs no read, so give the drain the pod's own, with --grace-period:",
			RefTo(eviction).Kubectl("get", "-o", "jsonpath={.spec.terminationGracePeriodSeconds}"))
		return h
	}
	if pod == nil || ownKubelet(in.request.User, pod) {
		return nil
	}
	return in.forcedDelete(pod)
}

// forcedByUpdate guards two updates that come to the same as a forced delete.
func (in *inquiry) forcedByUpdate(old, pod *corev1.Pod) *hazard {
	if in.caller != Person || !in.config.IsMember(old) || !MayBeRunning(old) {
		return nil
	}
	var h *hazard
	if finished(pod) {
		h = in.memberAtRisk(ReasonPhaseWritten, old)
		h.say(fmt.Sprintf("Writing the phase %s has its controller force delete it, and start a second %s.", pod.Status.Phase, old.Name))
		if h.node.State == Ready {
			adviseDeleteNow(h, old)
		}
	} else if lost := in.config.lostMarks(old, pod); len(lost) > 0 {
		h = in.memberAtRisk(ReasonMarkRemoved, old)
		h.say(fmt.Sprintf("Removing %s takes away what marks it as a pod that must never run twice.", runbook.List(lost)))
		if h.node.State == Ready {
			h.advise("The safe way: leave it on this pod. Change the manifest or the template, so that the next pod lacks it.")
		}
	} else {
		return nil
	}
	h.peopleOnly = true
	return h
}

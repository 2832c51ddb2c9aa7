package policy

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/runbook"
)

// The verdicts on terminationGracePeriodSeconds: 0.
var (
	//                             plain, acknowledged
	setGainsZeroGrace    = verdict{Deny, Warn}
	setKeepsZeroGrace    = verdict{Warn, Warn} // an install must leave such a set running, and mendable
	personCreatesPod     = verdict{Deny, Warn}
	automationCreatesPod = verdict{Warn, Warn} // a denial would keep a lost replica from coming back
	templateGainsAck     = verdict{Deny, Deny}
)

const whyZeroGraceHurts = "If a node goes silent, Kubernetes would then start a second pod on the same data, with no person involved."

// checkZeroGrace guards the spec that turns every delete into a forced one.
func checkZeroGrace(in *inquiry) *hazard {
	switch object := in.request.Object.(type) {
	case *appsv1.StatefulSet:
		old, _ := in.request.Old.(*appsv1.StatefulSet)
		if ackInTemplate(object) && !ackInTemplate(old) {
			return in.templateAcknowledged(object)
		}
		if zeroGrace(object) {
			return in.zeroGraceSet(old, object)
		}
	case *corev1.Pod:
		if in.request.Old == nil && in.config.IsMember(object) && isZero(object.Spec.TerminationGracePeriodSeconds) {
			return in.zeroGracePod(object)
		}
	}
	return nil
}

func zeroGrace(set *appsv1.StatefulSet) bool {
	return set != nil && isZero(set.Spec.Template.Spec.TerminationGracePeriodSeconds)
}

func ackInTemplate(set *appsv1.StatefulSet) bool {
	return set != nil && set.Spec.Template.Annotations[AckAtMostOne] == AckValue
}

func (in *inquiry) templateAcknowledged(set *appsv1.StatefulSet) *hazard {
	h := &hazard{reason: ReasonAckInTemplate, verdict: templateGainsAck, object: set}
	h.say(fmt.Sprintf("StatefulSet %s puts %s in its pod template, which would disarm the guard for every future pod.",
		RefTo(set), AckAtMostOne))
	h.advise("The safe way: take it out of spec.template.metadata.annotations.")
	h.advise("It belongs on one pod, at the moment you force it, or in the set's own metadata, to allow a grace period of 0.")
	return h
}

func (in *inquiry) zeroGraceSet(old, set *appsv1.StatefulSet) *hazard {
	h := &hazard{reason: ReasonZeroGraceSet, verdict: setGainsZeroGrace, object: set, ack: in.acknowledgement(in.request.subject())}
	h.say(fmt.Sprintf("StatefulSet %s has terminationGracePeriodSeconds: 0, which makes every delete of its pods forced.", RefTo(set)),
		whyZeroGraceHurts)
	if zeroGrace(old) {
		h.reason, h.verdict = ReasonZeroGraceKept, setKeepsZeroGrace
		return h
	}
	h.advise("The safe way: set spec.template.spec.terminationGracePeriodSeconds to 1 or more. 1 is nearly as quick.")
	if in.caller == Automation && in.config.ModeFloor != Enforce {
		h.advise("If an operator writes this set and cannot be changed, have the guard only warn in its namespace:",
			runbook.Kubectl("", "label", "namespace", set.Namespace, "--overwrite", ModeLabel+"="+WarnOnly.String()))
	}
	if old == nil {
		h.override = annotateManifest("the StatefulSet's own")
	}
	return h
}

func (in *inquiry) zeroGracePod(pod *corev1.Pod) *hazard {
	h := &hazard{reason: ReasonZeroGracePod, verdict: personCreatesPod, object: pod}
	h.say(fmt.Sprintf("%s has terminationGracePeriodSeconds: 0, which makes every delete of it forced.", RefTo(pod)), whyZeroGraceHurts)
	h.advise("The safe way: set terminationGracePeriodSeconds to 1 or more. 1 is nearly as quick.")
	switch {
	case in.caller == Person:
		h.ack, h.override = in.acknowledgement(pod), annotateManifest("the pod's")
		h.peopleOnly = !in.config.DenyAutomatedZeroGrace
	case in.config.DenyAutomatedZeroGrace:
		h.override = annotateManifest("its StatefulSet's own")
		h.say("The guard's setting denyAutomatedZeroGrace refuses this from a controller too.")
	default:
		h.verdict = automationCreatesPod
		return h
	}
	in.acceptFromSet(h, pod)
	return h
}

// annotateManifest is the override for an object that does not exist yet, and so cannot be annotated.
func annotateManifest(whose string) []runbook.Step {
	return []runbook.Step{runbook.Do(fmt.Sprintf(
		"To accept the risk instead, add %s: %q to %s metadata.annotations.", AckAtMostOne, AckValue, whose))}
}

package policy

import (
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/kinds"
)

// The rule zero-grace guards the spec that turns every delete into a forced one.

type zeroGraceSituation struct {
	// way is ReasonAckInTemplate, or where terminationGracePeriodSeconds: 0 stands.
	way    Reason
	caller Caller
	// strict is the setting denyAutomatedZeroGrace.
	strict bool
}

func (s zeroGraceSituation) table() verdict {
	switch {
	case s.way == ReasonAckInTemplate:
		return deny(s.way)
	case s.way == ReasonZeroGraceKept: // An install must leave such a set running, and open to a fix.
		return warn(s.way)
	case s.way == ReasonZeroGracePod && s.caller == Automation && !s.strict: // A lost replica must come back.
		return warn(s.way)
	default:
		return denyUnlessAcknowledged(s.way)
	}
}

type zeroGraceFinding struct {
	zeroGraceSituation
	hazard
}

func observeZeroGrace(in *inquiry) finding {
	f := zeroGraceFinding{
		zeroGraceSituation{caller: in.caller, strict: in.config.DenyAutomatedZeroGrace}, hazard{object: in.request.Object},
	}
	switch object := in.request.Object.(type) {
	case *appsv1.StatefulSet:
		old, _ := in.request.Old.(*appsv1.StatefulSet)
		switch {
		case ackInTemplate(object) && !ackInTemplate(old):
			f.way = ReasonAckInTemplate
			return f
		case !zeroGrace(object):
			return nil
		case zeroGrace(old):
			f.way = ReasonZeroGraceKept
		default:
			f.way = ReasonZeroGraceSet
		}
		f.ack = in.acknowledgement(TwoWriters, in.request.subject())
		return f
	case *corev1.Pod:
		if in.request.Old != nil || !in.config.IsMember(object) || !isZero(object.Spec.TerminationGracePeriodSeconds) {
			return nil
		}
		f.way = ReasonZeroGracePod
		if in.caller == Person {
			f.ack, f.peopleOnly = in.acknowledgement(TwoWriters, object), !f.strict
		}
		if in.caller == Person || f.strict {
			f.ack = in.acknowledgedBySet(object, f.ack)
		}
		return f
	}
	return nil
}

func zeroGrace(set *appsv1.StatefulSet) bool {
	return set != nil && isZero(set.Spec.Template.Spec.TerminationGracePeriodSeconds)
}

func ackInTemplate(set *appsv1.StatefulSet) bool {
	return set != nil && set.Spec.Template.Annotations[TwoWriters.Key()] == AckAccepted
}

func (f zeroGraceFinding) describe(in *inquiry, _ verdict) (m message) {
	why := "If a node goes silent, Kubernetes would then start a second pod " + Beside(in.request.Object) + ", with no person involved."
	// An object that does not exist yet cannot be annotated.
	annotateManifest := func(whose string) {
		m.overrideWith(fmt.Sprintf("To accept the risk instead, add %s: %q to %s metadata.annotations.",
			TwoWriters.Key(), AckAccepted, whose))
	}
	switch ref := kinds.RefTo(f.object); f.way {
	case ReasonAckInTemplate:
		m.add(fmt.Sprintf("StatefulSet %s puts %s in its pod template, which would disarm the guard for every future pod.",
			ref, TwoWriters.Key()))
		m.advise("The safe way: take it out of spec.template.metadata.annotations.")
		m.advise("It belongs on one pod, at the moment you force it, or in the set's own metadata, to allow a grace period of 0.")
	case ReasonZeroGracePod:
		m.add(fmt.Sprintf("%s has terminationGracePeriodSeconds: 0, which makes every delete of it forced.", ref), why)
		m.advise("The safe way: set terminationGracePeriodSeconds to 1 or more. 1 is nearly as quick.")
		if f.caller == Person {
			annotateManifest("the pod's")
		} else if f.strict {
			m.add("The guard's setting denyAutomatedZeroGrace refuses this from a controller too.")
			annotateManifest("its StatefulSet's own")
		}
	default:
		m.add(fmt.Sprintf("StatefulSet %s has terminationGracePeriodSeconds: 0, which makes every delete of its pods forced.", ref), why)
		m.advise("The safe way: set spec.template.spec.terminationGracePeriodSeconds to 1 or more. 1 is nearly as quick.")
		if in.request.User != "" && in.config.ModeFloor != Enforce {
			m.advise("If a chart or an operator writes this set and cannot be changed, have this rule only warn in its namespace:",
				kinds.Namespace.Ref("", ref.Namespace).Kubectl("label", "--overwrite", ModeLabelOf(RuleZeroGrace)+"="+WarnOnly.String()))
		}
		if in.request.Old == nil {
			annotateManifest("the StatefulSet's own")
		}
	}
	return m
}

// SpecHazards returns what the guard would say if a person created the object, leaving out what it would
// merely record.
func SpecHazards(config Config, object metav1.Object, view *View) []*Decision {
	decision := Evaluate(config, Request{Operation: admissionv1.Create, Object: object}, view)
	if decision == nil || decision.Outcome == Admit {
		return nil
	}
	if decision.Hazard != ReasonAckInTemplate {
		return []*Decision{decision}
	}
	// The guard names one hazard at a time. A person wants both in one round.
	fixed := object.(*appsv1.StatefulSet).DeepCopy()
	delete(fixed.Spec.Template.Annotations, TwoWriters.Key())
	return append([]*Decision{decision}, SpecHazards(config, fixed, view)...)
}

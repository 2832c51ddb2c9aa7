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

const raiseGrace = "To fix that for good, set terminationGracePeriodSeconds to 1 or more where the pod is defined."

func zeroGrace(set *appsv1.StatefulSet) bool {
	return set != nil && isZero(set.Spec.Template.Spec.TerminationGracePeriodSeconds)
}

func ackInTemplate(set *appsv1.StatefulSet) bool {
	return set != nil && set.Spec.Template.Annotations[TwoWriters.Key()] == AckAccepted
}

func (f zeroGraceFinding) describe(in *inquiry, v verdict) (m message) {
	why := "If its node becomes unreachable, Kubernetes by itself tries to start a second pod " + Beside(in.request.Object) + "."
	if v.plain == Warn {
		m.afterwards = raiseGrace
	}
	// An object that does not exist yet cannot be annotated.
	annotateManifest := func(whose string) {
		m.overrideWith(fmt.Sprintf("Or accept the risk: add %s: %q to %s metadata.annotations.",
			TwoWriters.Key(), AckAccepted, whose))
	}
	switch ref := kinds.RefTo(f.object); f.way {
	case ReasonAckInTemplate:
		m.add(fmt.Sprintf("StatefulSet %s puts %s in its pod template, "+
			"which would allow a force delete of every future pod while atmostone is down.", ref, TwoWriters.Key()))
		m.advise("The safe way: take it out of spec.template.metadata.annotations.")
		m.advise("It belongs on one pod, at the moment you force it, or in the StatefulSet's own metadata, to allow a grace period of 0.")
	case ReasonZeroGracePod:
		m.add(fmt.Sprintf("%s has terminationGracePeriodSeconds: 0, which makes every delete of it a force delete.", ref), why)
		m.advise("The safe way: set terminationGracePeriodSeconds to 1 or more. 1 is nearly as quick.")
		if f.caller == Person {
			annotateManifest("the pod's")
		} else if f.strict {
			m.add("atmostone's setting denyAutomatedZeroGrace refuses this from a controller too.")
			annotateManifest("its StatefulSet's own")
		}
	default:
		m.add(fmt.Sprintf("StatefulSet %s has terminationGracePeriodSeconds: 0, which makes every delete of its pods a force delete.", ref),
			why)
		m.advise("The safe way: set spec.template.spec.terminationGracePeriodSeconds to 1 or more. 1 is nearly as quick.")
		if in.request.User != "" && in.config.ModeFloor != Enforce {
			m.advise("If a chart or an operator writes it and cannot be changed, an administrator can have this rule only warn here:",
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

// Package spec asks the rules what is wrong with an object's spec, for scan and check alike.
package spec

import (
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/risk"
	"atmostone.io/atmostone/policy"
)

// Hazards returns what the guard would say if a person created the object, leaving out what it would
// merely record.
func Hazards(object metav1.Object, decide func(policy.Request) *policy.Decision) []*policy.Decision {
	decision := decide(policy.Request{Operation: admissionv1.Create, Object: object})
	if decision == nil || decision.Outcome == policy.Admit {
		return nil
	}
	if decision.Hazard != policy.ReasonAckInTemplate {
		return []*policy.Decision{decision}
	}
	// The guard names one hazard at a time. A person wants both in one round.
	fixed := object.(*appsv1.StatefulSet).DeepCopy()
	delete(fixed.Spec.Template.Annotations, risk.TwoWriters.Key())
	return append([]*policy.Decision{decision}, Hazards(fixed, decide)...)
}

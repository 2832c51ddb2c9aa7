package policy

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// checkAcknowledgement records who sets or renews an acknowledgement. It never refuses.
func checkAcknowledgement(in *inquiry) *hazard {
	if !in.setsAcknowledgement() {
		return nil
	}
	object := in.request.Object
	if pod, ok := object.(*corev1.Pod); ok && !in.config.IsMember(pod) {
		return nil
	}
	h := &hazard{reason: ReasonAckSet, verdict: alwaysAdmit, object: object, ack: in.acknowledgement(object)}
	h.say(fmt.Sprintf("%s was set on %s %s.", h.ack.Key, h.ack.On.Resource(), h.ack.On))
	return h
}

// setsAcknowledgement reports whether the request itself adds one, or renews it.
func (in *inquiry) setsAcknowledgement() bool {
	old, object := in.request.Old, in.request.Object
	switch object.(type) {
	case nil, *policyv1.Eviction, *PostgresCluster:
		return false
	case *corev1.Pod:
		// A controller that creates a pod with it has only copied a template.
		if old == nil && in.caller == Automation {
			return false
		}
	}
	key, annotations := AckKey(object), object.GetAnnotations()
	if annotations[key] != AckValue {
		return false
	}
	return old == nil || old.GetAnnotations()[key] != AckValue || old.GetAnnotations()[AckTime] != annotations[AckTime]
}

// acknowledgement judges the one on the request's own object: stored, or set by this request.
func (in *inquiry) acknowledgement(object metav1.Object) Acknowledgement {
	if !in.setsAcknowledgement() {
		return in.config.Acknowledgement(object, in.facts.now)
	}
	ack := written(in.request.Object)
	ack.Set = in.facts.now
	return ack
}

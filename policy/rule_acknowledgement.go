package policy

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/disks"
	"atmostone.io/atmostone/internal/risk"
)

// The rule acknowledgement records who sets or renews one. It never refuses.

type ackFinding struct{ hazard }

func (ackFinding) table() verdict { return admit(ReasonAckSet) }

func observeAcknowledgement(in *inquiry) finding {
	object := in.request.Object
	r, sets := in.riskAcknowledged()
	if pod, ok := object.(*corev1.Pod); !sets || ok && !in.config.IsMember(pod) {
		return nil
	}
	return ackFinding{in.risking(r, object)}
}

// riskAcknowledged returns the risk whose acknowledgement the request sets or renews. One that it adds comes first.
func (in *inquiry) riskAcknowledged() (acknowledged risk.Risk, sets bool) {
	for _, r := range risk.On(in.request.Object) {
		if in.setsAcknowledgement(r) && (!sets || in.request.subject().GetAnnotations()[string(r)] != risk.Accepted) {
			acknowledged, sets = r, true
		}
	}
	return acknowledged, sets
}

func (f ackFinding) describe(*inquiry, verdict) (m message) {
	m.add(fmt.Sprintf("%s was set on %s %s.", f.ack.Key, f.ack.On.Resource(), f.ack.On))
	return m
}

// setsAcknowledgement reports whether the request itself adds one, or renews it.
func (in *inquiry) setsAcknowledgement(r risk.Risk) bool {
	old, object := in.request.Old, in.request.Object
	// A controller that creates a pod with it has only copied a template.
	if _, isPod := object.(*corev1.Pod); object == nil || isPod && old == nil && in.caller == Automation {
		return false
	}
	key, annotations := string(r), object.GetAnnotations()
	if annotations[key] != risk.Accepted {
		return false
	}
	return old == nil || old.GetAnnotations()[key] != risk.Accepted || old.GetAnnotations()[risk.TimeKey] != annotations[risk.TimeKey]
}

func (in *inquiry) stored(r risk.Risk, object metav1.Object) risk.Acknowledgement {
	return in.facts.Acknowledgement(r, object, in.config.AcknowledgementTTL, in.config.RequireReason)
}

// storedOnClaim returns the one that counts for a claim, which may be its namespace's.
func (in *inquiry) storedOnClaim(claim *corev1.PersistentVolumeClaim) risk.Acknowledgement {
	namespace, _ := in.namespace(claim.Namespace)
	return disks.Acknowledgement(claim, namespace, in.facts.Now(), in.config.AcknowledgementTTL, in.config.RequireReason)
}

// acknowledgement judges the one on the request's own object: stored, or set by this request.
func (in *inquiry) acknowledgement(r risk.Risk, object metav1.Object) risk.Acknowledgement {
	if !in.setsAcknowledgement(r) {
		return in.stored(r, object)
	}
	ack := risk.RequireReason(r.Written(in.request.Object), in.config.RequireReason)
	ack.Set = in.facts.Now()
	return ack
}

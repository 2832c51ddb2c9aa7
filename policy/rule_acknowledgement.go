package policy

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The rule acknowledgement records who sets or renews one, and keeps a stale one from counting again by accident.

type ackSituation struct {
	caller Caller
	// futile means that the request sets one that will not count once it is stored.
	futile bool
	// revives means that a change to some other annotation would make a stale one look new.
	revives bool
	// byKubectl marks such a change from a script. A controller is not refused, since it could not act on that.
	byKubectl bool
}

func (s ackSituation) table() verdict {
	switch {
	case s.revives && (s.caller == Person || s.byKubectl):
		return deny(ReasonAckRevived)
	case s.caller == Person && s.futile:
		return warn(ReasonAckSet)
	default:
		return admit(ReasonAckSet)
	}
}

type ackFinding struct {
	ackSituation
	hazard
	// stored is the acknowledgement as it will be judged afterwards.
	stored Acknowledgement
}

func observeAcknowledgement(in *inquiry) finding {
	old, object := in.request.Old, in.request.Object
	if pod, ok := object.(*corev1.Pod); ok && !in.config.IsMember(pod) {
		return nil
	}
	f := ackFinding{ackSituation: ackSituation{caller: in.caller}}
	if r, sets := in.riskAcknowledged(); sets {
		f.hazard, f.stored = in.newHazard(r, object), in.stored(r, object)
		f.futile = old != nil && f.stored.State != AckValid
		return f
	}
	for _, r := range RisksOn(object) {
		if old == nil || in.stored(r, old).State != AckExpired {
			continue
		}
		if next := in.stored(r, object); next.State == AckValid {
			// A new reason is a renewal.
			f.hazard, f.revives = in.newHazard(r, object), r.Written(old).Reason == r.Written(object).Reason
			f.byKubectl = next.justWrittenByKubectl()
			return f
		}
	}
	return nil
}

// riskAcknowledged returns the risk whose acknowledgement the request sets or renews. One that it adds comes first.
func (in *inquiry) riskAcknowledged() (acknowledged Risk, sets bool) {
	for _, r := range RisksOn(in.request.Object) {
		if in.setsAcknowledgement(r) && (!sets || in.request.subject().GetAnnotations()[string(r)] != AckAccepted) {
			acknowledged, sets = r, true
		}
	}
	return acknowledged, sets
}

func (f ackFinding) describe(in *inquiry, v verdict) (m message) {
	switch on := f.ack.On; {
	case v.hazard == ReasonAckRevived:
		m.add(fmt.Sprintf("%s still has an expired annotation %s, and this change would make it count again.", on.Noun(), f.ack.Key))
		m.advise("The safe way: remove it, and then repeat the change:", on.Kubectl("annotate", f.ack.Key+"-"))
	case v.plain == Warn:
		var lines []string
		for _, command := range f.stored.Commands() {
			lines = append(lines, command.String())
		}
		m.add(f.stored.Problem(in.view.Now()), "To make it count: "+strings.Join(lines, " && "))
	default:
		m.add(fmt.Sprintf("%s was set on %s.", f.ack.Key, on.Noun()))
	}
	return m
}

// setsAcknowledgement reports whether the request itself adds one, or renews it.
func (in *inquiry) setsAcknowledgement(r Risk) bool {
	old, object := in.request.Old, in.request.Object
	// A controller that creates a pod with it has only copied a template.
	if _, isPod := object.(*corev1.Pod); object == nil || isPod && old == nil && in.caller == Automation {
		return false
	}
	key, annotations := string(r), object.GetAnnotations()
	if annotations[key] != AckAccepted {
		return false
	}
	return old == nil || old.GetAnnotations()[key] != AckAccepted || old.GetAnnotations()[AckTimeKey] != annotations[AckTimeKey]
}

func (in *inquiry) stored(r Risk, object metav1.Object) Acknowledgement {
	return in.config.Acknowledgement(in.view, r, object)
}

// storedOnClaim returns the one that counts for a claim, which may be its namespace's.
func (in *inquiry) storedOnClaim(claim *corev1.PersistentVolumeClaim) Acknowledgement {
	namespace, _ := in.namespace(claim.Namespace)
	return in.config.ClaimAcknowledgement(claim, namespace, in.view.Now())
}

// acknowledgement judges the one on the request's own object: stored, or set by this request.
func (in *inquiry) acknowledgement(r Risk, object metav1.Object) Acknowledgement {
	if !in.setsAcknowledgement(r) {
		return in.stored(r, object)
	}
	ack := in.config.CheckReason(r.Written(in.request.Object))
	ack.Set = in.view.Now()
	return ack
}

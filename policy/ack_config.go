package policy

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/machine"
)

// Acknowledgement judges the one of a risk on a stored object. That on a Node may need its Lease.
func (c Config) Acknowledgement(view *View, r Risk, object metav1.Object) Acknowledgement {
	if node, ok := object.(*corev1.Node); ok {
		return c.NodeAcknowledgement(node, view.Now(), func() machine.Observation { return view.Lease(node.Name) })
	}
	return c.CheckReason(r.On(object, view.Now(), c.AcknowledgementTTL))
}

// NodeAcknowledgement ends one that the node's Ready condition and Lease have both changed since. It was about an
// earlier failure. A Lease that cannot be read may have changed.
func (c Config) NodeAcknowledgement(node *corev1.Node, now time.Time, lease func() machine.Observation) Acknowledgement {
	ack := TwoWriters.On(node, now, c.AcknowledgementTTL)
	if ack.State == AckValid && !ack.Set.IsZero() && machine.Of(node).From(machine.Condition).At.After(ack.Set) {
		if seen := lease(); seen.Reading == machine.Unknown || seen.Reading != machine.Ahead && seen.At.After(ack.Set) {
			ack.State, ack.disproved = AckExpired, true
		}
	}
	return c.CheckReason(ack)
}

// ClaimAcknowledgement returns the one that counts for a claim, or that lacks only a reason. That is the claim's own,
// unless that of its namespace, which may be nil, comes closer.
func (c Config) ClaimAcknowledgement(claim *corev1.PersistentVolumeClaim, namespace *corev1.Namespace, now time.Time) Acknowledgement {
	deletes := []*metav1.Time{claim.DeletionTimestamp}
	if namespace != nil {
		deletes = append(deletes, namespace.DeletionTimestamp)
	}
	on := func(object metav1.Object) Acknowledgement {
		ack := DataLoss.On(object, now, c.AcknowledgementTTL)
		// However long a claim or its namespace takes to go, what was accepted at its delete stays accepted.
		for _, deleted := range deletes {
			if deleted != nil {
				ack = ack.covering(deleted.Time, c.AcknowledgementTTL)
			}
		}
		return c.CheckReason(ack)
	}
	own := on(claim)
	if namespace != nil {
		if shared := on(namespace); closeness[shared.State] > closeness[own.State] {
			return shared
		}
	}
	return own
}

var closeness = map[AckState]int{AckNoReason: 1, AckValid: 2}

// CheckReason applies the setting requireReason, with which the commands also have a place for a reason.
func (c Config) CheckReason(a Acknowledgement) Acknowledgement {
	a.needsReason = c.RequireReason
	if c.RequireReason && a.State == AckValid && a.Reason == "" {
		a.State = AckNoReason
	}
	return a
}

package policy

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/machine"
)

// HasTaint matches by key alone, as Kubernetes does for the out-of-service taint.
func HasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

// NodeEvidence is a node's state, and what that rests on.
type NodeEvidence struct {
	Name  string            `json:"name"`
	State machine.NodeState `json:"state"`
	// Since is when the node entered the state, if that is known.
	Since time.Time `json:"since,omitzero"`
	// LeaseRenewed is set where the state rests on the Lease.
	LeaseRenewed time.Time `json:"leaseRenewed,omitzero"`
	ProviderID   string    `json:"providerID,omitempty"`
	// Power is what Prometheus said of its machine, if that was asked.
	Power machine.Reading `json:"power,omitempty"`
	// Node is nil if it is gone or could not be read.
	Node *corev1.Node `json:"-"`
}

func evidenceOf(m machine.Machine) NodeEvidence {
	return NodeEvidence{
		Name: m.Name, State: m.State, Since: m.Since, LeaseRenewed: m.LeaseRenewed, ProviderID: m.ProviderID,
		Power: m.From(machine.Power).Reading, Node: m.Node,
	}
}

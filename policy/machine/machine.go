// Package machine is the one home for what is known of a node's machine. Each source gives an
// [Observation], and one function combines them, for the guard and the plugin alike.
package machine

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/runbook"
)

// Life is how sure it is that a machine is running.
type Life int

const (
	// NoSign proves nothing: the machine may be off, or only cut off.
	NoSign Life = iota
	// MaybeUp means that a source that could show life could not be read.
	MaybeUp
	// SeenUp means that a source shows that it runs.
	SeenUp
)

// Machine is the observations of one node, and what follows from them.
type Machine struct {
	Name  string    `json:"name"`
	State NodeState `json:"state"`
	// Since is when the node entered the state, if that is known.
	Since time.Time `json:"since,omitzero"`
	// LeaseRenewed is set where the state rests on the Lease.
	LeaseRenewed time.Time `json:"leaseRenewed,omitzero"`
	ProviderID   string    `json:"providerID,omitempty"`
	// Power is what Prometheus said of it, if that was asked.
	Power Reading `json:"power,omitempty"`

	Life         Life          `json:"-"`
	Observations []Observation `json:"-"`
	// Node is nil if it is gone or could not be read.
	Node *corev1.Node `json:"-"`
}

// Of returns what a Node object says by itself.
func Of(node *corev1.Node) Machine {
	return Machine{Name: node.Name, Node: node, ProviderID: runbook.Excerpt(node.Spec.ProviderID)}.With(observeNode(node)...)
}

// With returns the machine with further observations. One with no reading is left out.
func (m Machine) With(observations ...Observation) Machine {
	m.Observations = slices.DeleteFunc(slices.Concat(m.Observations, observations), func(o Observation) bool { return o.Reading == None })
	m.combine()
	return m
}

// From returns the newest observation of a source, or the zero one.
func (m Machine) From(source Source) Observation {
	for _, o := range slices.Backward(m.Observations) {
		if o.Source == source {
			return o
		}
	}
	return Observation{}
}

// RestsOnLease reports whether the Lease is needed to settle the state. A silent node goes on reading
// Ready for most of a minute.
func (m Machine) RestsOnLease() bool { return m.From(Condition).Reading == Up || m.OffByCloudAlone() }

// OffByCloudAlone reports whether only the cloud's taint says that the machine is off. That taint stays
// until the node is Ready again, and vSphere sets it for a suspended machine, so any sign of life outweighs it.
func (m Machine) OffByCloudAlone() bool {
	return m.From(ShutdownTaint).Reading == Off && m.From(OutOfServiceTaint).Reading != Off
}

// combine works out the state and the sign of life.
func (m *Machine) combine() {
	condition, lease := m.From(Condition), m.From(Lease)
	seenUp := lease.Reading == Up || m.From(Witness).Reading == Up || m.From(Power).Reading == Up
	m.Since, m.Power = condition.At, m.From(Power).Reading
	switch {
	case condition.Reading == Missing:
		m.State = Gone
	case condition.Reading == Unknown, m.RestsOnLease() && lease.Reading == Unknown:
		m.State, m.Since = Unreadable, time.Time{}
	case condition.Reading == Up && lease.Reading == Silent:
		m.State, m.Since = Unreachable, lease.At
	case condition.Reading == Up:
		m.State = Ready
	case m.From(OutOfServiceTaint).Reading == Off, m.OffByCloudAlone() && !seenUp:
		m.State = Fenced
	case condition.Reading == Troubled:
		m.State = NotReady
	default:
		m.State = Unreachable
	}
	if m.RestsOnLease() {
		m.LeaseRenewed = lease.At
	}

	switch {
	case m.State == Ready, seenUp:
		m.Life = SeenUp
	case m.State == Unreadable, lease.Reading == Unknown:
		m.Life = MaybeUp
	default:
		m.Life = NoSign
	}
}

// KubeletMayRun goes by the Lease. If that cannot be read, the control plane's word that it has run out will do.
func (m Machine) KubeletMayRun() bool {
	lease := m.From(Lease).Reading
	return lease == Up || lease == Unknown && m.From(Condition).Reading != Silent
}

// Unprobed reports whether nothing has looked at the machine itself, so that off and cut off look the same.
func (m Machine) Unprobed() bool {
	return m.From(Witness).Reading == None && m.From(Power).Reading != Off
}

// HasTaint matches by key alone, as Kubernetes does for the out-of-service taint.
func HasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

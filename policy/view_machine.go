package facts

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/risk"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

// Machine reads the node of that name, and as much more as its state rests on.
func (s *Store) Machine(name string) machine.Machine {
	node, err := Get[*corev1.Node](s, kinds.Node, "", name)
	if node != nil {
		return s.MachineOf(node)
	}
	condition := machine.Observation{Source: machine.Condition, Reading: machine.Missing}
	if err != nil {
		condition.Reading = machine.Unknown
	}
	return machine.Machine{Name: name}.With(condition)
}

// MachineOf is [Store.Machine] for a node that is already at hand.
func (s *Store) MachineOf(node *corev1.Node) machine.Machine {
	m := machine.Of(node)
	if m.RestsOnLease() {
		return m.With(s.Lease(m.Name))
	}
	return m
}

// Lease observes a node's heartbeat.
func (s *Store) Lease(node string) machine.Observation {
	lease, err := Get[*coordinationv1.Lease](s, kinds.Lease, "", node)
	if err != nil {
		return machine.Observation{Source: machine.Lease, Reading: machine.Unknown}
	}
	return machine.ObserveLease(lease, s.now)
}

// Witness dials a node that is known not to be Ready, if it has an address that may be dialled.
func (s *Store) Witness(m machine.Machine) machine.Observation {
	if !m.State.Troubled() {
		return machine.Observation{}
	}
	return s.Dial(m.Node)
}

// Dial is [Store.Witness] for a node in any state.
func (s *Store) Dial(node *corev1.Node) machine.Observation {
	address, ok := machine.KubeletAddress(node)
	if !ok {
		return machine.Observation{}
	}
	answer := s.ask(Question{Topic: TopicWitness, Name: address.String()})
	return machine.Observation{Source: machine.Witness, Reading: answer.observation.Reading, At: s.now}
}

// Power observes the power state of a node's machine.
func (s *Store) Power(node *corev1.Node, selector machine.Selector) machine.Observation {
	filled, complete := selector.For(node)
	if !complete {
		return machine.Observation{Source: machine.Power, Reading: machine.Missing}
	}
	return s.ask(Question{Topic: TopicPower, Name: node.Name, Selector: filled}).observation
}

// Acknowledgement judges the one on a stored object. That on a Node may need its Lease.
func (s *Store) Acknowledgement(r risk.Risk, object metav1.Object, lifetime time.Duration, requireReason bool) risk.Acknowledgement {
	ack := r.On(object, s.now, lifetime)
	if node, ok := object.(*corev1.Node); ok {
		ack = risk.UnlessDisproved(ack, node, func() machine.Observation { return s.Lease(node.Name) })
	}
	return risk.RequireReason(ack, requireReason)
}

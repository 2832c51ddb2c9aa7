package policy

import (
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

// Machine reads the node of that name, and as much more as its state rests on.
func (v *View) Machine(name string) machine.Machine {
	node, err := Get[*corev1.Node](v, kinds.Node, "", name)
	if node != nil {
		return v.MachineOf(node)
	}
	condition := machine.Observation{Source: machine.Condition, Reading: machine.Missing}
	if err != nil {
		condition.Reading = machine.Unknown
	}
	return machine.Machine{Name: name}.With(condition)
}

// PrefetchMachine starts the reads of [View.Machine].
func (v *View) PrefetchMachine(name string) {
	v.Prefetch(kinds.Node, "", name)
	v.Prefetch(kinds.Lease, "", name)
}

// MachineOf is [View.Machine] for a node that is already at hand.
func (v *View) MachineOf(node *corev1.Node) machine.Machine {
	m := machine.Of(node)
	if m.RestsOnLease() {
		return m.With(v.Lease(m.Name))
	}
	return m
}

// Lease observes a node's heartbeat.
func (v *View) Lease(node string) machine.Observation {
	lease, err := Get[*coordinationv1.Lease](v, kinds.Lease, "", node)
	if err != nil {
		return machine.Observation{Source: machine.Lease, Reading: machine.Unknown}
	}
	return machine.ObserveLease(lease, v.now)
}

// Witness dials a node, if it has an address that may be dialled.
func (v *View) Witness(node *corev1.Node) machine.Observation {
	address, ok := machine.KubeletAddress(node)
	if !ok {
		return machine.Observation{}
	}
	return machine.Observation{Source: machine.Witness, Reading: v.cluster.Probe(v.ctx, address), At: v.now}
}

// Power observes the power state of a node's machine.
func (v *View) Power(node *corev1.Node, selector machine.Selector) machine.Observation {
	filled, complete := selector.For(node)
	if !complete {
		return machine.Observation{Source: machine.Power, Reading: machine.Missing}
	}
	return v.cluster.Power(v.ctx, node.Name, filled)
}

// probe adds what only the guard can find out about a machine.
func (in *inquiry) probe(m machine.Machine) machine.Machine {
	var witness, power machine.Observation
	var asked sync.WaitGroup
	// A Ready node is asked about too, so that the setting can be tried out before a failure.
	if settings := in.config.Power; settings.URL != "" && m.Node != nil {
		asked.Go(func() { power = in.view.Power(m.Node, settings.Selector) })
	}
	if in.config.Witness && m.State.Troubled() {
		witness = in.view.Witness(m.Node)
	}
	asked.Wait()
	return m.With(witness, power)
}

// observeMachine probes if the rule asks for that, or if an answer would change the node's state.
func (in *inquiry) observeMachine(name string, probe bool) machine.Machine {
	m := in.view.Machine(name)
	if probe || m.OffByCloudAlone() {
		return in.probe(m)
	}
	return m
}

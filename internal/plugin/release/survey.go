package release

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

// survey is what is known of the node at one moment.
type survey struct {
	config  policy.Config
	now     time.Time
	node    machine.Machine
	members []*corev1.Pod
	ack     policy.Acknowledgement
}

// survey reads the node and its members, and has the guard ask the witness and Prometheus.
func (r *Release) survey(ctx context.Context) (survey, error) {
	s, err := r.read(ctx)
	if err == nil {
		s.node = s.node.With(r.Session.ProbeNode(ctx, r.Guard, s.node, s.members)...)
	}
	return s, err
}

func (r *Release) read(ctx context.Context) (survey, error) {
	view := r.Session.View(ctx)
	s := survey{config: r.Guard.Config, now: view.Now(), node: view.Machine(r.Node).With(view.Lease(r.Node))}
	s.members, _ = s.config.MembersOn(view, r.Node)
	for _, failure := range view.Failures() {
		// A Lease that cannot be read counts as a sign of life, which the acknowledgement gets past.
		if failure.Query.Kind != kinds.Lease {
			return survey{}, fmt.Errorf("reading %s: %w", failure.Query, failure.Err)
		}
	}
	if s.node.State == machine.Gone {
		return survey{}, fmt.Errorf("there is no node %q. If it was deleted, Kubernetes removes its pods within a minute or so", r.Node)
	}
	s.ack = s.config.Acknowledgement(view, policy.TwoWriters, s.node.Node)
	return s, nil
}

func (s survey) signOfLife() bool { return s.node.Life != machine.NoSign }

// unconfirmed reports whether the guard's configuration wants the cloud's shutdown taint first.
func (s survey) unconfirmed() bool {
	return s.config.Power.RequireShutdownTaint && len(s.members) > 0 && !s.tainted() &&
		!machine.HasTaint(s.node.Node, machine.ShutdownTaintKey)
}

// refused does not depend on the guard, its mode or who asks: whoever runs release wants the safe way.
func (s survey) refused() bool {
	return (s.signOfLife() || s.unconfirmed()) && s.ack.State != policy.AckValid
}

func (s survey) tainted() bool { return machine.HasTaint(s.node.Node, corev1.TaintNodeOutOfService) }

func (s survey) ref() kinds.Ref { return kinds.RefTo(s.node.Node) }

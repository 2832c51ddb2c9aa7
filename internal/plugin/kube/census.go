package kube

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/policy/machine"
)

// together is how close two failures must be to suggest one cause. The sentence in SilentTogether spells it out.
const together = 2 * time.Minute

// Census is the state of every node, from two lists and no read for any one node.
type Census struct {
	// Nodes is by name. Their Node is nil.
	Nodes map[string]Resident
	// Err is why the nodes could not be listed.
	Err error
	// LeaseErr is why the Leases could not be listed. The states then rest on the conditions alone.
	LeaseErr error
}

type Resident struct {
	machine.Machine
	Zone string
}

// TakeCensus lists the nodes. If visit is not nil, it sees each one whole.
func (s *Session) TakeCensus(ctx context.Context, visit func(machine.Machine)) Census {
	now := s.Now()
	census := Census{Nodes: map[string]Resident{}}
	leases := map[string]machine.Observation{}
	census.LeaseErr = cluster.Each(ctx, s.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).List, metav1.ListOptions{},
		func(lease *coordinationv1.Lease) {
			leases[lease.Name] = machine.ObserveLease(lease, now)
		})
	census.Err = cluster.Each(ctx, s.Client.CoreV1().Nodes().List, metav1.ListOptions{}, func(node *corev1.Node) {
		seen := machine.Of(node).With(leases[node.Name])
		if visit != nil {
			visit(seen)
		}
		seen.Node = nil
		census.Nodes[node.Name] = Resident{Machine: seen, Zone: node.Labels[corev1.LabelTopologyZone]}
	})
	return census
}

func (c Census) Ready() (ready int) {
	for _, node := range c.Nodes {
		if node.State == machine.Ready {
			ready++
		}
	}
	return ready
}

// SilentTogether returns sentences if other nodes went silent with this one, and else none.
func (c Census) SilentTogether(name string) []string {
	node := c.Nodes[name]
	if c.Err != nil || node.State != machine.Unreachable || node.Since.IsZero() {
		return nil
	}
	count, zone := 0, node.Zone
	for _, other := range c.Nodes {
		// A NotReady node is not silent in this sense: its kubelet got through to say so.
		if other.State != machine.Ready && other.State != machine.NotReady && other.Since.Sub(node.Since).Abs() <= together {
			count++
			if other.Zone != zone {
				zone = ""
			}
		}
	}
	if count < 2 {
		return nil
	}
	if zone != "" {
		zone = ", all in zone " + zone
	}
	return []string{
		fmt.Sprintf("%d of %d nodes became unreachable within two minutes of each other%s.", count, len(c.Nodes), zone),
		"That points at the network, and machines that are only cut off keep running their pods.",
	}
}

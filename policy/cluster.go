package policy

import (
	"cmp"
	"context"
	"net/netip"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

// Cluster is the rules' one way to the world outside a request. [Fake] is one in memory.
//
// It is safe for concurrent use, does not panic, and returns once the context ends.
type Cluster interface {
	// Read returns the objects that a query selects. One that does not exist is no error.
	Read(context.Context, Query) ([]metav1.Object, error)
	// Probe connects to a kubelet's address, to see whether its machine answers.
	Probe(context.Context, netip.AddrPort) machine.Reading
	// Power returns the state in the series that a Prometheus selector picks, which are those of the node.
	Power(ctx context.Context, node, selector string) machine.Observation
}

// Query selects one object by name, or else a list.
type Query struct {
	Kind            *kinds.Kind
	Namespace, Name string
	// Node and Selector narrow a list, to the pods bound to a node and by label.
	Node, Selector string
	// Resource is the endpoint of a kind that has no row of its own in the table.
	Resource schema.GroupVersionResource
}

// Fact names what the query reads, in messages and metrics.
func (q Query) Fact() kinds.Fact {
	switch {
	case q.Name != "":
		return q.Kind.One
	case q.Node != "":
		return q.Kind.OnNode
	}
	return q.Kind.All
}

func (q Query) String() string {
	what := strings.NewReplacer("pods_with_claims", "pods", "claim", "PVC", "_", " ").Replace(string(q.Fact()))
	if !q.Resource.Empty() {
		what = q.Resource.GroupResource().String()
	}
	switch name := cmp.Or(q.Name, q.Node); {
	case name != "":
		return what + " " + kinds.Ref{Namespace: q.Namespace, Name: name}.String()
	case q.Namespace != "":
		return what + " in " + q.Namespace
	}
	return what
}

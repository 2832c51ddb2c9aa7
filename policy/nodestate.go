package policy

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/runbook"
)

// ShutdownTaint is what a cloud controller puts on a node whose machine is off.
const ShutdownTaint = "node.cloudprovider.kubernetes.io/shutdown"

// NodeState is what the control plane can tell about a node.
type NodeState int

const (
	// Unreadable means that a read failed. It is never taken for Gone.
	Unreadable NodeState = iota
	// Ready means that the kubelet is in touch, and can confirm that a pod has stopped.
	Ready
	// NotReady means that the kubelet reported trouble. Its containers may be running.
	NotReady
	// Unreachable means that the kubelet is silent. The machine may be off, or only cut off.
	Unreachable
	// Fenced means that the node is not Ready, and that a taint vouches that its machine is off.
	Fenced
	// Gone means that the Node does not exist.
	Gone
)

func (s NodeState) String() string {
	return [...]string{
		Unreadable: "Unreadable", Ready: "Ready", NotReady: "NotReady",
		Unreachable: "Unreachable", Fenced: "Fenced", Gone: "Gone",
	}[s]
}

// MarshalText writes the state's name.
func (s NodeState) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Stopped reports whether the state counts as proof that the node's pods have stopped.
func (s NodeState) Stopped() bool { return s == Fenced || s == Gone }

// Silent reports whether the node is known to be in trouble, with no proof that its pods have stopped.
func (s NodeState) Silent() bool { return s == NotReady || s == Unreachable }

// Troubled reports whether the node exists and is known not to be Ready. Those are the nodes that the witness dials.
func (s NodeState) Troubled() bool { return s.Silent() || s == Fenced }

// NodeEvidence is a node's state, and what that rests on.
type NodeEvidence struct {
	Name  string    `json:"name"`
	State NodeState `json:"state"`
	// Since is when the node entered the state, if that is known.
	Since time.Time `json:"since,omitzero"`
	// LeaseRenewed is set where the state rests on the Lease.
	LeaseRenewed time.Time `json:"leaseRenewed,omitzero"`
	ProviderID   string    `json:"providerID,omitempty"`
	// Node is nil if it is gone or could not be read.
	Node *corev1.Node `json:"-"`
}

// Node returns the evidence on the node of that name.
func (f *Facts) Node(name string) NodeEvidence {
	node, err := get[*corev1.Node](f, Question{Topic: TopicNode, Name: name})
	switch {
	case err != nil:
		return NodeEvidence{Name: name, State: Unreadable}
	case node == nil:
		return NodeEvidence{Name: name, State: Gone}
	}
	return f.Assess(node)
}

// Assess returns the evidence on a node that is already at hand.
func (f *Facts) Assess(node *corev1.Node) NodeEvidence {
	ready := readyCondition(node)
	e := NodeEvidence{
		Name: node.Name, Node: node, Since: ready.LastTransitionTime.Time,
		ProviderID: runbook.Excerpt(node.Spec.ProviderID),
	}
	switch {
	case ready.Status == corev1.ConditionTrue:
		f.checkLease(&e)
	case HasTaint(node, corev1.TaintNodeOutOfService) || HasTaint(node, ShutdownTaint):
		e.State = Fenced
	case ready.Status == corev1.ConditionFalse:
		e.State = NotReady
	default:
		e.State = Unreachable
	}
	return e
}

// checkLease settles a node that reads Ready, as a silent one goes on doing for most of a minute.
func (f *Facts) checkLease(e *NodeEvidence) {
	lease, err := f.Lease(e.Name)
	e.LeaseRenewed = lease.Renewed
	switch {
	case err != nil:
		e.State, e.Since = Unreadable, time.Time{}
	case lease.Exists && !lease.Fresh:
		e.State, e.Since = Unreachable, lease.Renewed
	default:
		e.State = Ready
	}
}

// Lease is a kubelet's heartbeat.
type Lease struct {
	Exists bool
	// Fresh is whether it has not yet run out.
	Fresh   bool
	Renewed time.Time
}

// Lease returns the heartbeat of a node.
func (f *Facts) Lease(node string) (Lease, error) {
	lease, err := get[*coordinationv1.Lease](f, Question{Topic: TopicLease, Name: node})
	if lease == nil || lease.Spec.RenewTime == nil || lease.Spec.LeaseDurationSeconds == nil {
		return Lease{Exists: lease != nil}, err
	}
	renewed := lease.Spec.RenewTime.Time
	lasts := time.Duration(*lease.Spec.LeaseDurationSeconds) * time.Second
	return Lease{Exists: true, Fresh: f.now.Sub(renewed) <= lasts, Renewed: renewed}, nil
}

func readyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{}
}

// HasTaint matches by key alone, as Kubernetes does for the out-of-service taint.
func HasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

// Describe completes a sentence that starts with the node's name, such as "has been unreachable for 7m".
func (e NodeEvidence) Describe(now time.Time) string {
	state := "unreachable"
	switch e.State {
	case Unreadable:
		return "could not be read (state Unreadable)"
	case Ready:
		return "is Ready"
	case Fenced:
		return "is marked as powered off"
	case Gone:
		return "is no longer in the cluster"
	case NotReady:
		state = "NotReady"
	case Unreachable:
	}
	if e.Since.IsZero() {
		return "is " + state
	}
	return "has been " + state + " for " + runbook.Age(now.Sub(e.Since))
}

// Machine returns the node's name, with the provider's name for its machine if there is one.
func (e NodeEvidence) Machine() string {
	if e.ProviderID == "" {
		return e.Name
	}
	return e.Name + " (" + e.ProviderID + ")"
}

package machine

import (
	"fmt"
	"slices"
	"strings"
)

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

var stateNames = []string{
	Unreadable: "Unreadable", Ready: "Ready", NotReady: "NotReady", Unreachable: "Unreachable", Fenced: "Fenced", Gone: "Gone",
}

func (s NodeState) String() string { return stateNames[s] }

func (s NodeState) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func (s *NodeState) UnmarshalText(text []byte) error {
	i := slices.Index(stateNames, string(text))
	if i < 0 {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(stateNames, ", "))
	}
	*s = NodeState(i)
	return nil
}

// Stopped reports whether the state counts as proof that the node's pods have stopped.
func (s NodeState) Stopped() bool { return s == Fenced || s == Gone }

// Silent reports whether the node is known to be in trouble, with no proof that its pods have stopped.
func (s NodeState) Silent() bool { return s == NotReady || s == Unreachable }

// Troubled reports whether the node exists and is known not to be Ready. Those are the nodes that the witness dials.
func (s NodeState) Troubled() bool { return s.Silent() || s == Fenced }

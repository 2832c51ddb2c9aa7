// Package history keeps what is rare and matters in one ConfigMap, since the log often goes with the
// guard's pods in the very incident that it should record.
package history

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

// Version is that of the format. A guard never writes over a later one.
const Version = 1

type History struct {
	Version int     `json:"version"`
	Dropped Dropped `json:"dropped,omitzero"`
	// Entries are oldest first.
	Entries []Entry `json:"entries"`
	// WouldDeny has room of its own, so it takes none from the entries.
	WouldDeny Tally `json:"wouldDeny,omitzero"`
}

// Dropped says what no longer fitted.
type Dropped struct {
	Entries int `json:"entries"`
	// Newest is the time of the newest among them.
	Newest time.Time `json:"newest"`
}

// Kind is what an entry records.
type Kind string

const (
	Override     Kind = "override"
	TrustedForce Kind = "trusted_force"
	// Force is any other admitted way to free a member's name on a node that is not Ready.
	Force        Kind = "force"
	OutOfService Kind = "out_of_service"
	NodeDeleted  Kind = "node_deleted"
	LabelChanged Kind = "label_changed"
	// ClaimDeleted is the request that started a delete of claims.
	ClaimDeleted Kind = "claim_deleted"
	// RefusedClaim is found only in what 0.2.0 stored.
	RefusedClaim Kind = "refused_claim"
)

// The ways in which a disk enters or leaves the trash.
const (
	Trashed  Kind = "trashed"
	Restored Kind = "restored"
	Purged   Kind = "purged"
	// Kept means that it has left the trash, and is still retained.
	Kept Kind = "kept"
	// VolumeDeleted means that the disk is retained, and that only its handle leads to it.
	VolumeDeleted Kind = "volume_deleted"
)

// Act is what the requests of one entry have in common.
type Act struct {
	Kind   Kind          `json:"kind"`
	User   string        `json:"user"`
	Caller policy.Caller `json:"caller"`
	Hazard policy.Reason `json:"hazard"`
	// Acknowledged is whether an acknowledgement stood behind it, and Reason the one that was given.
	Acknowledged bool   `json:"acknowledged,omitzero"`
	Reason       string `json:"reason,omitempty"`
	// Summary is what the decision said, where the other fields do not say what happened.
	Summary string `json:"summary,omitempty"`
	Node    string `json:"node,omitempty"`
	BootID  string `json:"bootID,omitempty"`
	// ObjectAPIVersion and ObjectKind are those of every object in the entry.
	ObjectAPIVersion string `json:"objectAPIVersion"`
	ObjectKind       string `json:"objectKind"`
}

// Entry is one request, or a burst of like ones.
type Entry struct {
	Act
	// Time is that of the first request, and Last that of the last.
	Time time.Time `json:"time"`
	Last time.Time `json:"last"`
	// ReadyChanged is when the node's Ready condition had last changed.
	ReadyChanged time.Time `json:"readyChanged,omitzero"`
	// Tainted means that the entry's out-of-service taint has not been seen to go.
	Tainted bool `json:"tainted,omitzero"`
	// Objects are the requests' own or, for a request about a node, its members.
	Objects []Object `json:"objects"`
}

// Object is one thing that an entry is about.
type Object struct {
	Namespace string    `json:"namespace,omitempty"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
	// After is how many seconds after the entry's time its own request came.
	After int `json:"after,omitzero"`
	// Volume and Handle are set for a claim whose disk entered or left the trash.
	Volume string `json:"volume,omitempty"`
	Handle string `json:"handle,omitempty"`
	// Fate is set for a member whose node was silent.
	Fate
}

// Ref names one of the entry's objects.
func (a Act) Ref(o Object) kinds.Ref {
	return kinds.Ref{APIVersion: a.ObjectAPIVersion, Kind: a.ObjectKind, Namespace: o.Namespace, Name: o.Name, UID: o.UID}
}

// Deleters returns who started the delete of each claim. A person comes before the automation that followed them.
func (h *History) Deleters() map[types.UID]string {
	users := map[types.UID]string{}
	for _, caller := range []policy.Caller{policy.Automation, policy.Person} {
		for _, e := range h.Entries {
			for _, o := range e.Objects {
				if e.Kind == ClaimDeleted && e.Caller == caller {
					users[o.UID] = e.User
				}
			}
		}
	}
	return users
}

// Package history keeps what is rare and matters in one ConfigMap, since the log often goes with the
// guard's pods in the very incident that it should record.
package history

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/internal/kinds"
	"atmostone.io/atmostone/policy"
)

// Version is that of the format. A guard never writes over a later one.
const Version = 1

// History is the whole record.
type History struct {
	Version int     `json:"version"`
	Dropped Dropped `json:"dropped,omitzero"`
	// Entries are oldest first.
	Entries []Entry `json:"entries"`
}

// Dropped says what no longer fitted.
type Dropped struct {
	Entries int `json:"entries"`
	// Newest is the time of the newest among them.
	Newest time.Time `json:"newest"`
}

// Kind is what an entry records.
type Kind string

// The kinds.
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

const (
	// burst is how long an entry takes further requests.
	burst = 5 * time.Minute
	// maxObjects keeps an entry small enough to be dropped by itself.
	maxObjects = 500
)

// add files the objects of an entry that are not yet on record, and reports whether there were any.
func (h *History) add(e Entry) (changed bool) {
	var known []types.UID
	open, seen := -1, false
	for i, old := range h.Entries {
		// A label that is removed, set and removed again has changed three times.
		if old.Kind == LabelChanged && old.Act != e.Act && !old.Time.After(e.Time) && slices.ContainsFunc(old.Objects, e.has) {
			known, open, seen = nil, -1, false
		}
		together := e.Last.Sub(old.Time).Abs() < burst
		if old.Act != e.Act || old.Tainted != e.Tainted || !old.ReadyChanged.Equal(e.ReadyChanged) || !together {
			continue
		}
		seen = true
		for _, o := range old.Objects {
			known = append(known, o.UID)
		}
		if len(old.Objects)+len(e.Objects) <= maxObjects {
			open = i
		}
	}
	e.Objects = slices.DeleteFunc(slices.Clone(e.Objects), func(o Object) bool { return slices.Contains(known, o.UID) })
	switch {
	case len(e.Objects) == 0 && seen:
		return false
	case open < 0:
		h.Entries = append(h.Entries, e)
		slices.SortStableFunc(h.Entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	default:
		into := &h.Entries[open]
		into.Objects, into.Last = append(into.Objects, e.Objects...), later(into.Last, e.Last)
	}
	return true
}

func (e Entry) has(o Object) bool {
	return slices.ContainsFunc(e.Objects, func(own Object) bool { return own.UID == o.UID })
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// worth orders entries for dropping: routine work goes first, and what still needs attention last.
func (e Entry) worth() int {
	switch {
	case slices.ContainsFunc(e.Objects, Object.Unsettled):
		return 2
	case e.Caller == policy.Person || e.Tainted || e.Kind == VolumeDeleted || slices.ContainsFunc(e.Objects, func(o Object) bool { return o.Overlap != nil }):
		return 1
	}
	return 0
}

// dropOne removes the oldest of the entries that are worth the least, and returns it.
func (h *History) dropOne() Entry {
	i := 0
	for j, e := range h.Entries {
		if e.worth() < h.Entries[i].worth() {
			i = j
		}
	}
	dropped := h.Entries[i]
	h.Entries = slices.Delete(h.Entries, i, i+1)
	h.Dropped = Dropped{Entries: h.Dropped.Entries + 1, Newest: later(h.Dropped.Newest, dropped.Last)}
	return dropped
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

package history

import (
	"slices"
	"strings"
	"time"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// NewEntry starts the entry of something that has just happened to objects of the given kind.
func NewEntry(kind Kind, user string, caller policy.Caller, like kinds.Ref, now time.Time) Entry {
	now = now.UTC().Truncate(time.Second)
	act := Act{Kind: kind, User: runbook.Excerpt(user), Caller: caller, ObjectAPIVersion: like.APIVersion, ObjectKind: like.Kind}
	return Entry{Act: act, Time: now, Last: now}
}

// entriesFor returns none for a decision that is left to the log.
func entriesFor(d *policy.Decision, user string, now time.Time) (entries []Entry) {
	if d.Outcome == policy.Deny {
		return nil
	}
	if e, matters := entryFor(d, user, now); matters {
		entries = append(entries, e)
	}
	if d.Rule != policy.RuleVolume {
		return entries
	}
	for claims := range slices.Chunk(d.Affected, maxObjects) {
		e := NewEntry(ClaimDeleted, user, d.Caller, claims[0], now)
		if e.Hazard = d.Hazard; d.Object.Kind != kinds.Claim.Name {
			e.Summary = "The request was about " + d.Object.Noun() + "."
		}
		for _, claim := range claims {
			e.Objects = append(e.Objects, Object{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID})
		}
		entries = append(entries, e)
	}
	return entries
}

// entryFor takes what overrides a rule, frees a name or changes a label.
func entryFor(d *policy.Decision, user string, now time.Time) (Entry, bool) {
	kind := kindOf(d)
	if kind == "" {
		return Entry{}, false
	}
	e := NewEntry(kind, user, d.Caller, d.Object, now)
	e.Hazard = d.Hazard
	// A taint can have a reason with no acknowledgement.
	if e.Acknowledged = d.Acknowledgement.State == policy.AckValid; e.Acknowledged || e.Kind == OutOfService {
		e.Reason = d.Acknowledgement.Reason
	}
	e.Tainted = e.Kind == OutOfService
	objects := []kinds.Ref{d.Object}
	switch {
	case e.Kind == OutOfService || e.Kind == NodeDeleted:
		objects, e.ObjectAPIVersion, e.ObjectKind = d.Affected, kinds.Pod.APIVersion, kinds.Pod.Name
	case e.Kind == LabelChanged || len(d.Affected) > 0 && e.ObjectKind != kinds.Claim.Name:
		e.Summary = runbook.Excerpt(strings.Join(d.Runbook.Facts, " "))
	}
	var release Release
	if node := d.Node; node != nil {
		if e.Node = node.Name; node.Node != nil {
			e.BootID, e.ReadyChanged = runbook.Excerpt(node.Node.Status.NodeInfo.BootID), readyCondition(node.Node).At.UTC()
		}
		// A taint or a delete frees the pods of a Ready node too, once that goes silent.
		if e.ObjectKind == kinds.Pod.Name && (node.State != machine.Ready || d.Rule == policy.RuleNode) {
			release = Pending
		}
	}
	for _, o := range objects {
		e.Objects = append(e.Objects, Object{Namespace: o.Namespace, Name: o.Name, UID: o.UID, Fate: Fate{Release: release}})
	}
	return e, true
}

func kindOf(d *policy.Decision) Kind {
	switch {
	case d.Hazard == policy.ReasonOutOfService:
		return OutOfService
	case d.Hazard == policy.ReasonNodeDeleted:
		return NodeDeleted
	case d.Hazard == policy.ReasonLabelSet, d.Hazard == policy.ReasonLabelRemoved, d.Hazard == policy.ReasonLabelMisspelt:
		return LabelChanged
	case d.Reason == policy.ReasonAcknowledged:
		return Override
	case d.Object.Kind != kinds.Pod.Name || d.Node == nil:
		return ""
	case d.Reason == policy.ReasonTrusted:
		return TrustedForce
	case d.Node.State != machine.Ready:
		return Force
	}
	return ""
}

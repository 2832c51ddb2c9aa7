package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	stored "atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy/runbook"
)

// Report is the part of the history that a query selects.
type Report struct {
	Source string `json:"source"`
	stored.History
	// Overlaps is how many of them nobody has dealt with.
	Overlaps int `json:"overlaps"`
	// Marked is how many this run has marked as dealt with.
	Marked int `json:"marked,omitzero"`

	open      []stored.Member
	wouldDeny bool
}

func (q Query) report(store stored.Store, h *stored.History, now time.Time) *Report {
	r := &Report{
		Source: store.String(), History: stored.History{Version: h.Version, Dropped: h.Dropped}, wouldDeny: len(h.WouldDeny.Counts) > 0,
	}
	for _, burst := range h.Entries {
		for _, e := range burst.Requests() {
			bare := len(e.Objects) == 0 && q.selects(e, stored.Object{}, now)
			e.Objects = slices.DeleteFunc(slices.Clone(e.Objects), func(o stored.Object) bool { return !q.selects(e, o, now) })
			if bare || len(e.Objects) > 0 {
				r.Entries = append(r.Entries, e)
			}
		}
	}
	r.Sort()
	r.open = slices.DeleteFunc(r.Unsettled(), func(m stored.Member) bool { return m.Overlap == nil })
	r.Overlaps = len(r.open)
	return r
}

// Code is that of findings while an overlap waits for somebody.
func (r *Report) Code() output.ExitCode { return output.ExitFor(r.Overlaps > 0, false) }

// Print shows the oldest entry first, so that the newest is next to the prompt.
func (r *Report) Print(p *output.Printer) {
	if r.Marked > 0 {
		p.Sayf(output.Good, "Marked %s as dealt with.", runbook.Count(r.Marked, "overlap"))
	}
	if len(r.Entries) == 0 {
		p.Sayf(output.Plain, "There is no such entry in %s.", r.Source)
	}
	if r.Dropped.Entries > 0 {
		p.Sayf(output.Caution, "The history was full, and has dropped %d of its entries, the newest from %s. atmostone's log has them.",
			r.Dropped.Entries, stored.Stamp(r.Dropped.Newest))
	}
	for i := range r.Entries {
		e := &r.Entries[i]
		p.Gap()
		p.Sayf(output.Strong, "%s  %s %s.", span(e.Time, e.Last), e.User, act(e))
		for _, line := range details(e) {
			p.Say(output.Plain, "  "+line)
		}
	}
	if r.wouldDeny {
		p.Gap()
		p.Step("", runbook.Do("To see the requests that enforce mode would have refused:", runbook.Kubectl("", "atmostone", "audit")))
	}
	if r.Overlaps > 0 {
		p.Gap()
		p.Sayf(output.Bad, "Nobody has dealt with %s, in which a pod ran twice or may have.", runbook.Count(r.Overlaps, "overlap"))
		p.Step("", stored.MarkStep(r.open...))
	}
}

func span(first, last time.Time) string {
	if last.After(first) {
		return stored.Stamp(first) + " to " + stored.Stamp(last)
	}
	return stored.Stamp(first)
}

func act(e *stored.Entry) string {
	var names []string
	for _, o := range e.Objects {
		names = append(names, e.Ref(o).String())
	}
	objects, members := e.Ref(stored.Object{}).Resource()+" "+runbook.List(names), runbook.Count(len(names), "stateful pod")
	switch e.Kind {
	case stored.OutOfService:
		return fmt.Sprintf("tainted node %s as out of service, with %s", e.Node, members)
	case stored.NodeDeleted:
		return fmt.Sprintf("deleted node %s, with %s", e.Node, members)
	case stored.Override:
		return fmt.Sprintf("overrode a refusal (%s) for %s", e.Hazard, objects)
	case stored.TrustedForce:
		return fmt.Sprintf("was admitted as a trusted user (%s) for %s", e.Hazard, objects)
	default:
		return cmp.Or(actWords[e.Kind], fmt.Sprintf("was admitted (%s) for", e.Hazard)) + " " + objects
	}
}

var actWords = map[stored.Kind]string{
	stored.RefusedClaim:  "was refused the delete of",
	stored.ClaimDeleted:  "deleted",
	stored.Trashed:       "moved to the trash the disk of",
	stored.Restored:      "restored",
	stored.Purged:        "purged the disk of",
	stored.Kept:          "kept for good the disk of",
	stored.VolumeDeleted: "deleted the volume, but not the disk, of",
	stored.LabelChanged:  "changed a label of",
}

// details name the members that need attention first, and count those that do not fit.
func details(e *stored.Entry) (lines []string) {
	if e.Summary != "" {
		lines = append(lines, e.Summary)
	}
	if e.Reason != "" {
		lines = append(lines, "Reason given: "+e.Reason)
	} else if e.Acknowledged {
		lines = append(lines, "No reason was given.")
	}
	var overlaps, others []string
	for m := range (&stored.History{Entries: []stored.Entry{*e}}).Members() {
		if m.Overlap != nil {
			overlaps = append(overlaps, m.Sentence())
		} else {
			others = append(others, m.Sentence())
		}
	}
	for _, o := range e.Objects {
		if o.Volume != "" {
			others = append(others, fmt.Sprintf("%s: pv %s, with the handle %s", e.Ref(o), o.Volume, o.Handle))
		}
	}
	if rest := len(others) - runbook.MaxListed; rest > 0 {
		others = append(others[:runbook.MaxListed], fmt.Sprintf("And %d more, which -o json lists.", rest))
	}
	return slices.Concat(lines, overlaps, others)
}

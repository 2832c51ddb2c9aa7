package history

import (
	"fmt"
	"iter"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// Member is a pod whose name was freed, with the entry that says by whom. It points into its history.
type Member struct {
	Entry *Entry
	*Object
}

// Members yields every object that has a fate. A pod that was tainted and then forced comes twice.
func (h *History) Members() iter.Seq[Member] {
	return func(yield func(Member) bool) {
		for i := range h.Entries {
			e := &h.Entries[i]
			for j := range e.Objects {
				if o := &e.Objects[j]; o.Release != "" && !yield(Member{e, o}) {
					return
				}
			}
		}
	}
}

// Unsettled returns the open releases, and the overlaps that nobody has dealt with, each pod once.
func (h *History) Unsettled() (members []Member) {
	seen := map[types.UID]bool{}
	for m := range h.Members() {
		if m.Unsettled() && !seen[m.UID] {
			seen[m.UID], members = true, append(members, m)
		}
	}
	return members
}

// Ref names the old pod.
func (m Member) Ref() kinds.Ref { return m.Entry.Ref(*m.Object) }

// Sentence says what has come of the member.
func (m Member) Sentence() string { return m.Ref().String() + " " + m.Outcome() + "." }

// Outcome is [Member.Sentence] without its subject.
func (m Member) Outcome() string {
	node := m.Entry.Node
	if o := m.Overlap; o != nil {
		text := fmt.Sprintf("may have run twice between %s and %s, on %s and %s: %[3]s never stopped",
			Stamp(o.From), Stamp(o.Until), node, o.NewNode)
		if o.Certain {
			text = fmt.Sprintf("ran twice between %s and %s, on %s and %s", Stamp(o.From), Stamp(o.Until), node, o.NewNode)
		}
		if mark := o.DealtWith; mark != nil {
			text += fmt.Sprintf(". %s marked that as dealt with at %s: %s", mark.User, Stamp(mark.Time), mark.Reason)
		}
		return text
	}
	switch m.Release {
	case Pending:
		return "is to be removed from " + node + ", and has not been seen to go"
	case Open:
		return "was removed from " + node + ", which has not been heard from since. If that machine is on, it runs twice"
	case Returned:
		return "was removed from " + node + ", which is back. atmostone is checking whether it ran twice"
	case NotFreed:
		return "was not removed while " + node + " was unreachable"
	case NotReplaced:
		return "was not found to have started elsewhere before " + node + " was back"
	case Rebooted:
		return "was removed from " + node + ", which has been rebooted since"
	default:
		return "was removed from " + node + ", which did not come back within a week"
	}
}

// MarkStep is what to do about the overlaps of these members, or of the first few. Its reason is for the reader to replace.
func MarkStep(members ...Member) runbook.Step {
	step := runbook.Do("Check each pod's data for damage from two writers. Then mark it as dealt with, which ends the alert:")
	if len(members) > runbook.MaxListed {
		step.Text = fmt.Sprintf("This covers %d of the %d overlaps, so look again afterwards. %s",
			runbook.MaxListed, len(members), step.Text)
	}
	for _, m := range members[:min(len(members), runbook.MaxListed)] {
		step.Commands = append(step.Commands, m.Ref().Plugin("history", "--dealt-with", "--reason", policy.CheckedPlaceholder))
	}
	return step
}

// Stamp writes a time as the history does.
func Stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

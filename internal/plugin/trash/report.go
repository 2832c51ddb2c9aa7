package trash

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/internal/kinds"
	"atmostone.io/atmostone/internal/plugin/display"
	"atmostone.io/atmostone/internal/plugin/exit"
	marking "atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy/runbook"
)

// Action is what became of one disk, or would in a dry run.
type Action string

// The actions.
const (
	Restored Action = "restored"
	// AlreadyRestored means that an earlier run did it.
	AlreadyRestored Action = "already_restored"
	Purged          Action = "purged"
	// Unfinished means that the run was interrupted, or met an error. The disk is safe.
	Unfinished Action = "unfinished"
)

// Report is the result of restore or purge.
type Report struct {
	DryRun  bool     `json:"dryRun"`
	Results []Result `json:"results"`
	// Error is why the run stopped.
	Error string `json:"error,omitempty"`

	goal Action
}

// Result is that for one disk.
type Result struct {
	Claim  kinds.Ref `json:"claim"`
	Volume string    `json:"volume"`
	Handle string    `json:"handle"`
	Action Action    `json:"action"`
	// Displaced is the volume that --replace put into the trash.
	Displaced string `json:"displaced,omitempty"`
}

func resultFor(claim kinds.Ref, volume *corev1.PersistentVolume, action Action) Result {
	return Result{Claim: claim, Volume: volume.Name, Handle: marking.Handle(volume), Action: action}
}

func (r *Report) count(action Action) int {
	return len(slices.DeleteFunc(slices.Clone(r.Results), func(result Result) bool { return result.Action != action }))
}

// Code returns the exit code.
func (r *Report) Code() exit.Code { return exit.For(false, r.Error != "") }

// Wrote reports whether it must be shown even after an interrupt. There is a report only once the writes have begun.
func (r *Report) Wrote() bool { return r != nil }

var actionWords = map[Action]struct{ did, would string }{
	Restored: {"Restored", "restore"}, Purged: {"Purged", "purge"},
}

// Print writes the count, and a row for each disk.
func (r *Report) Print(out *display.Printer) {
	done := runbook.Count(r.count(r.goal), "disk")
	switch {
	case r.Error != "":
		out.Sayf(display.Bad, "Stopped with %d of %s %s: %s", r.count(r.goal), runbook.Count(len(r.Results), "disk"), r.goal, r.Error)
		out.Say(display.Plain, "The others are safe. Run the same command again to go on.")
	case r.DryRun:
		out.Sayf(display.Good, "Dry run: would %s %s.", actionWords[r.goal].would, done)
	case r.count(r.goal) == 0:
		out.Say(display.Good, "There is nothing left to restore.")
	default:
		out.Sayf(display.Good, "%s %s.", actionWords[r.goal].did, done)
	}
	var rows []display.Row
	for _, result := range r.Results {
		words := string(result.Action)
		if result.Action == AlreadyRestored {
			words = "already restored"
		} else if r.DryRun && result.Action == r.goal {
			words = "would be " + words
		}
		if result.Displaced != "" {
			words += fmt.Sprintf("; pv %s takes its place in the trash", result.Displaced)
		}
		rows = append(rows, display.Cells(display.Plain, result.Claim.String(), result.Volume, words))
	}
	out.Gap()
	out.Table([]string{"PVC", "VOLUME", "RESULT"}, rows)
}

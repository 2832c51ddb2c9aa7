package trash

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/internal/plugin/output"
	marking "atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// Action is what became of one disk, or would in a dry run.
type Action string

const (
	Restored Action = "restored"
	// AlreadyRestored means that an earlier run did it.
	AlreadyRestored Action = "already_restored"
	Purged          Action = "purged"
	// Unfinished means that the run was interrupted, or met an error. The disk is safe.
	Unfinished Action = "unfinished"
)

type Report struct {
	DryRun  bool     `json:"dryRun"`
	Results []Result `json:"results"`
	// Error is why the run stopped.
	Error string `json:"error,omitempty"`

	goal Action
	// waits is the advice for a run that ran out of time.
	waits []runbook.Step
}

type Result struct {
	Claim  kinds.Ref `json:"claim"`
	Volume string    `json:"volume"`
	Handle string    `json:"handle"`
	Action Action    `json:"action"`
	// Displaced is the volume that --replace put into the trash.
	Displaced string `json:"displaced,omitempty"`
	// DeletedPods are those that used it, in the claim's namespace.
	DeletedPods []string `json:"deletedPods,omitempty"`
}

func resultFor(claim kinds.Ref, volume *corev1.PersistentVolume, action Action) Result {
	return Result{Claim: claim, Volume: volume.Name, Handle: marking.Handle(volume), Action: action}
}

func (r *Report) count(action Action) int {
	return len(slices.DeleteFunc(slices.Clone(r.Results), func(result Result) bool { return result.Action != action }))
}

func (r *Report) Code() output.ExitCode { return output.ExitFor(false, r.Error != "") }

// Wrote reports whether it must be shown even after an interrupt. There is a report only once the writes have begun.
func (r *Report) Wrote() bool { return r != nil }

var actionWords = map[Action]struct{ did, would, rest string }{
	Restored: {"Restored", "restore", "No disk is lost."},
	Purged:   {"Purged", "purge", "The disks that are unfinished are still in the trash."},
}

// Print writes the count, and a row for each disk.
func (r *Report) Print(out *output.Printer) {
	words, done := actionWords[r.goal], runbook.Count(r.count(r.goal), "disk")
	switch {
	case r.Error != "" && r.DryRun:
		out.Sayf(output.Bad, "Dry run: the %s would fail: %s", words.would, r.Error)
	case r.Error != "":
		all := runbook.Count(len(r.Results), "disk")
		out.Sayf(output.Bad, "Stopped with %d of %s %s: %s", len(r.Results)-r.count(Unfinished), all, r.goal, r.Error)
		out.Say(output.Plain, words.rest+" Run the same command again to go on.")
	case r.count(r.goal) == 0:
		out.Say(output.Good, "There is nothing left to restore.")
	case r.DryRun:
		out.Sayf(output.Good, "Dry run: would %s %s.", words.would, done)
	default:
		out.Sayf(output.Good, "%s %s.", words.did, done)
	}
	var rows []output.Row
	var swaps []string
	for _, result := range r.Results {
		outcome := strings.ReplaceAll(string(result.Action), "_", " ")
		if r.DryRun && result.Action == r.goal {
			outcome = "would be " + outcome
		}
		rows = append(rows, output.Cells(output.Plain, result.Claim.String(), result.Volume, outcome))
		if result.Displaced != "" {
			swaps = append(swaps, result.swap(r.DryRun))
		}
	}
	out.Gap()
	out.Table([]string{"PVC", "VOLUME", "RESULT"}, rows)
	out.Gap()
	out.Say(output.Plain, swaps...)
	if !r.DryRun && r.Error != "" {
		out.Steps(r.waits)
	}
}

// swap says what --replace did to the newer disk and its pods.
func (r Result) swap(dryRun bool) string {
	disk, pods := "is in the trash", "Deleted"
	if dryRun {
		disk, pods = "would go to the trash", "Would delete"
	}
	text := fmt.Sprintf("The newer disk of pvc %s, pv %s, %s.", r.Claim, r.Displaced, disk)
	if len(r.DeletedPods) > 0 {
		text += fmt.Sprintf(" %s %s that used it: %s.", pods, runbook.Count(len(r.DeletedPods), "pod"), runbook.List(r.DeletedPods))
	}
	return text
}

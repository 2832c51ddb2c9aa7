package ack

import (
	"fmt"
	"time"

	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// Action is what became of one object's acknowledgement.
type Action string

const (
	Set       Action = "set"
	Renewed   Action = "renewed"
	Removed   Action = "removed"
	Unchanged Action = "unchanged"
	Failed    Action = "failed"
)

type Report struct {
	DryRun  bool     `json:"dryRun"`
	Results []Result `json:"results"`
	// NotReached are the objects that an interrupted run left as they were.
	NotReached []kinds.Ref `json:"notReached,omitempty"`

	remove bool
	now    time.Time
}

type Result struct {
	Object kinds.Ref       `json:"object"`
	Key    string          `json:"key"`
	Was    policy.AckState `json:"was"`
	Action Action          `json:"action"`
	// Expires is zero for an acknowledgement that stands until it is removed.
	Expires  time.Time `json:"expires,omitzero"`
	Warnings []string  `json:"warnings,omitempty"`
	Error    string    `json:"error,omitempty"`
}

func (r *Report) count(action Action) (n int) {
	for _, result := range r.Results {
		if result.Action == action {
			n++
		}
	}
	return n
}

func (r *Report) Code() output.ExitCode {
	return output.ExitFor(false, r.count(Failed)+len(r.NotReached) > 0)
}

// Wrote reports whether any write was sent, and so must be shown even after an interrupt.
func (r *Report) Wrote() bool { return len(r.Results) > 0 }

// Print writes the count, and a row for each object.
func (r *Report) Print(out *output.Printer) {
	objects := runbook.Count(r.count(Set)+r.count(Renewed)+r.count(Removed), "object")
	summary, tone := "Acknowledged the risk on "+objects+".", output.Good
	switch {
	case r.DryRun && r.remove:
		summary = "Dry run: would remove the acknowledgement from " + objects + "."
	case r.DryRun:
		summary = "Dry run: would acknowledge the risk on " + objects + "."
	case r.remove:
		summary = "Removed the acknowledgement from " + objects + "."
	}
	if failed := r.count(Failed); failed > 0 {
		summary, tone = fmt.Sprintf("%s Failed on %d.", summary, failed), output.Bad
	}
	if left := len(r.NotReached); left > 0 {
		summary, tone = fmt.Sprintf("%s Interrupted, with %d more left untouched.", summary, left), output.Bad
	}
	out.Say(tone, summary)

	var rows []output.Row
	var warnings, failures []string
	for _, result := range r.Results {
		name := result.Object.Noun()
		rows = append(rows, output.Cells(output.Plain, name, result.Key, result.Was.String(), r.describe(result)))
		warnings = append(warnings, result.Warnings...)
		if result.Error != "" {
			failures = append(failures, name+": "+result.Error)
		}
	}
	out.Gap()
	out.Table([]string{"OBJECT", "ANNOTATION", "WAS", "NOW"}, rows)
	out.Section(output.Caution, "Warnings:", warnings)
	out.Section(output.Bad, "Errors:", failures)
}

func (r *Report) describe(result Result) string {
	switch {
	case result.Action != Set && result.Action != Renewed:
		return string(result.Action)
	case result.Expires.IsZero():
		return string(result.Action) + ", until it is removed"
	}
	return string(result.Action) + ", for " + runbook.Age(result.Expires.Sub(r.now))
}

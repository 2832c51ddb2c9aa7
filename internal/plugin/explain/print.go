package explain

import (
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/runbook"
)

var outcomeWords = map[policy.Outcome]string{
	policy.Deny:      "denies",
	policy.WouldDeny: "admits (not enforcing)",
	policy.Warn:      "admits, and warns",
	policy.Admit:     "admits",
}

// Print writes the summary, the evidence, the guard's answers and the steps.
func (r *Report) Print(out *output.Printer) {
	tone := output.ToneOf(r.Code())
	if r.GuardDown {
		tone = output.Bad
	}
	out.Say(tone, r.Summary[0])
	out.Say(output.Plain, r.Summary[1:]...)

	var rows []output.Row
	for _, seen := range r.Evidence {
		age := ""
		if !seen.Since.IsZero() {
			age = runbook.Age(r.now.Sub(seen.Since))
		}
		rows = append(rows, output.Cells(output.Plain, seen.Subject, seen.State, age))
	}
	out.Gap()
	out.Table([]string{"EVIDENCE", "STATE", "AGE"}, rows)

	r.printAnswers(out)
	out.Section(output.Caution, "Not checked:", r.NotChecked)
	out.Steps(r.Steps)
}

// downWords are for a guard that is down, when each webhook's failurePolicy decides.
var downWords = map[policy.Outcome]string{policy.Deny: "refuses: failed calling webhook", policy.Admit: "admits, unchecked"}

func (r *Report) printAnswers(out *output.Printer) {
	who, words := "ATMOSTONE", outcomeWords
	if r.GuardDown {
		who, words = "THE API SERVER", downWords
	}
	var rows []output.Row
	var computed bool
	for _, answer := range r.Answers {
		request, mark := answer.Request, ""
		if answer.Forbidden {
			request += " (you may not)"
		}
		if answer.Basis == Computed && r.Guard.Presence != kube.NotRegistered {
			mark, computed = " *", true
		}
		rows = append(rows, output.Cells(output.Plain, request, words[answer.Outcome]+mark, words[answer.Acknowledged]+mark))
	}
	if len(rows) == 0 {
		return
	}
	out.Gap()
	if r.Guard.Presence == kube.NotRegistered {
		out.Say(output.Caution, "atmostone is not installed, or is turned off, so nothing stops these requests. If it were on:")
	} else {
		out.Say(output.Plain, r.Guard.Caveat())
	}
	out.Table([]string{"IF YOU", who, "ONCE ACKNOWLEDGED"}, rows)
	if computed {
		out.Say(output.Caution, "* Only computed here, since no dry run got through. atmostone may know more, or be down.")
	}
}

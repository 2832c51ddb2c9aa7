// Package doctor proves that the guard protects a cluster, or says why it does not.
//
// An examination first reads, and sends dry runs. Its checks then judge what it saw, with no I/O.
package doctor

import (
	"fmt"
	"slices"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/runbook"
)

// Status is how a check came out.
type Status string

const (
	OK Status = "ok"
	// Warning is a choice or a weakness that leaves the guard working.
	Warning Status = "warning"
	Fault   Status = "fault"
	// NotChecked means that the user could not look.
	NotChecked Status = "not_checked"
	// Skipped means that there is nothing of the kind to look at.
	Skipped Status = "skipped"
)

// Check is one thing that must hold.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Detail is what was seen, and for a fault its cause.
	Detail string        `json:"detail"`
	Cure   *runbook.Step `json:"cure,omitempty"`

	// advisory marks a check that the protection does not rest on. It can fail only under Strict.
	advisory bool
}

func result(status Status, format string, args ...any) Check {
	return Check{Status: status, Detail: fmt.Sprintf(format, args...)}
}

func notChecked(what string, err error) Check {
	return result(NotChecked, "%s: %s", what, kube.Cause(err))
}

func (c Check) cure(text string, commands ...runbook.Command) Check {
	c.Cure = new(runbook.Do(text, commands...))
	return c
}

// Options say what is to be proved.
type Options struct {
	// Namespace is where the dry runs go. It is empty for the cluster.
	Namespace string `json:"namespace,omitempty"`
	// Strict makes a warning fail.
	Strict bool `json:"strict,omitzero"`
	// ExpectedMode is the one that every rule should have. Nil expects enforce.
	ExpectedMode *policy.Mode `json:"expectedMode,omitempty"`
}

type Report struct {
	Options
	// Protected is whether the guard itself refused a dry run, and admitted none that it should refuse, and whether
	// its trash works. It does not hold in UnenforcedNamespaces.
	Protected            bool            `json:"protected"`
	UnenforcedNamespaces []Unenforced    `json:"unenforcedNamespaces"`
	MissingRights        []runbook.Right `json:"missingRights"`
	Guard                kube.Guard      `json:"guard"`
	Checks               []Check         `json:"checks"`

	// proved is whether the dry runs showed the expected mode, and keepsDisks whether the trash is as expected.
	proved, keepsDisks bool
}

// count counts the checks that can change the exit code.
func (r *Report) count(status Status) (n int) {
	for _, check := range r.Checks {
		if check.Status == status && (r.Strict || !check.advisory && status != Warning) {
			n++
		}
	}
	return n
}

func (r *Report) Code() output.ExitCode {
	return output.ExitFor(r.count(Fault)+r.count(Warning) > 0, r.count(NotChecked) > 0 || !r.proved)
}

var tones = map[Status]output.Tone{Warning: output.Caution, Fault: output.Bad, NotChecked: output.Caution}

// Print writes the verdict, a row for each check, and each cure once.
func (r *Report) Print(out *output.Printer) {
	out.Say(output.ToneOf(r.Code()), r.Summary())
	out.Say(output.Plain, r.Guard.Caveat())
	var rows []output.Row
	for _, check := range r.Checks {
		status := string(check.Status)
		if check.Status == NotChecked {
			status = "not checked"
		}
		rows = append(rows, output.Cells(tones[check.Status], check.Name, status, check.Detail))
	}
	out.Gap()
	out.Table([]string{"CHECK", "STATUS", "DETAIL"}, rows)
	out.Gap()
	var shown []string
	for _, check := range r.Checks {
		if check.Cure != nil && !slices.Contains(shown, check.Cure.Text) {
			shown = append(shown, check.Cure.Text)
			out.Step("", runbook.Do(check.Name+": "+check.Cure.Text, check.Cure.Commands...))
		}
	}
}

// Summary is the report in one line.
func (r *Report) Summary() string {
	summary := r.verdict()
	if r.proved && len(r.UnenforcedNamespaces) > 0 {
		if r.count(Fault)+r.count(NotChecked) == 0 {
			summary += ", except in " + listUnenforced(r.UnenforcedNamespaces)
		} else {
			summary += ". It is not " + modeWords(r.expected()) + " in " + listUnenforced(r.UnenforcedNamespaces)
		}
	}
	var warned []string
	for _, check := range r.Checks {
		if check.Status == Warning {
			warned = append(warned, check.Name)
		}
	}
	switch {
	case len(warned) > 0 && r.Strict:
		summary += ". Warnings, which fail under --strict: " + runbook.List(warned)
	case len(warned) > 0:
		summary += ". Warnings: " + runbook.List(warned)
	}
	return summary + "."
}

func (r *Report) verdict() string {
	faults, scope := r.count(Fault), "this cluster"
	if r.Namespace != "" {
		scope = "namespace " + r.Namespace
	}
	shown, holds, fails := "refused a dry run", "protects "+scope, "does not protect "+scope+" as it should"
	if mode := modeWords(r.expected()); r.expected() != policy.Enforce {
		shown, holds, fails = "is "+mode, "is "+mode+" in "+scope+", as expected", "is not working "+mode+" in "+scope
	}
	switch {
	case r.proved && faults > 0:
		return "atmostone " + shown + ", but has " + runbook.Count(faults, "fault")
	case r.proved && r.count(NotChecked) > 0:
		return "atmostone " + shown + ", but not everything could be checked"
	case r.proved && !r.keepsDisks:
		return "atmostone " + shown + ", but keeps no deleted disk"
	case r.proved:
		return "atmostone " + holds
	case faults > 0:
		return "atmostone " + fails + ": " + runbook.Count(faults, "fault")
	case r.expected() != policy.Enforce:
		return "The mode could not be proved"
	}
	return "The protection could not be proved"
}

package check

import (
	"fmt"

	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

type Report struct {
	Files    int       `json:"files"`
	Objects  int       `json:"objects"`
	Findings []Finding `json:"findings"`
	Errors   []Fault   `json:"errors"`
	// Warnings are about how the input is written.
	Warnings   []Fault `json:"warnings"`
	PassedOver []Skip  `json:"passedOver"`
}

// Place is where something is written. Line is 0 for a file as a whole.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line,omitzero"`
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Finding is something that the guard would refuse, or warn of.
type Finding struct {
	Place
	Object  kinds.Ref       `json:"object"`
	Rule    policy.Rule     `json:"rule"`
	Hazard  policy.Reason   `json:"hazard"`
	Outcome policy.Outcome  `json:"outcome"`
	Runbook runbook.Runbook `json:"runbook"`
}

// Fault is something wrong with the input.
type Fault struct {
	Place
	Cause string `json:"cause"`
}

// Skip is input that was not checked, although it may hold a hazard.
type Skip struct {
	Fault
	Reason SkipReason `json:"reason"`
}

type SkipReason string

const (
	HelmChart     SkipReason = "helm_chart"
	Kustomization SkipReason = "kustomization"
	NoKind        SkipReason = "no_kind"
)

func (s Skip) String() string { return fmt.Sprintf("%s: passed over: %s", s.Place, s.Cause) }

func (r *Report) denials() (n int) {
	for _, finding := range r.Findings {
		if finding.Outcome == policy.Deny {
			n++
		}
	}
	return n
}

// Code returns the exit code. What the guard would admit does not fail a pipeline.
func (r *Report) Code() output.ExitCode {
	if len(r.Errors) > 0 {
		return output.ExitError
	}
	return output.ExitFor(r.denials() > 0, false)
}

// Print writes the counts, and then each finding and fault in the form that editors and CI systems link.
func (r *Report) Print(out *output.Printer) {
	var skipped string
	if len(r.PassedOver) > 0 {
		skipped = fmt.Sprintf(", %d passed over", len(r.PassedOver))
	}
	out.Sayf(output.ToneOf(r.Code()), "Checked %s in %s: %s, %s, %s%s.",
		runbook.Count(r.Objects, "object"), runbook.Count(r.Files, "file"),
		runbook.Count(r.denials(), "denial"), runbook.Count(len(r.Findings)-r.denials()+len(r.Warnings), "warning"),
		runbook.Count(len(r.Errors), "error"), skipped)
	for _, finding := range r.Findings {
		tone, level := output.Caution, "warning"
		if finding.Outcome == policy.Deny {
			tone, level = output.Bad, "denied"
		}
		out.Gap()
		out.Sayf(tone, "%s: %s: %s", finding.Place, level, finding.Runbook.Facts[0])
		for _, line := range finding.Runbook.Lines()[1:] {
			out.Say(output.Plain, "  "+line)
		}
	}
	out.Gap()
	for _, skip := range r.PassedOver {
		out.Say(output.Plain, skip.String())
	}
	for _, fault := range r.Warnings {
		out.Sayf(output.Caution, "%s: warning: %s", fault.Place, runbook.Excerpt(fault.Cause))
	}
	for _, fault := range r.Errors {
		out.Sayf(output.Bad, "%s: error: %s", fault.Place, runbook.Excerpt(fault.Cause))
	}
}

package output

import "atmostone.io/atmostone/policy/runbook"

// ExitCode is the status that the process ends with. Scripts rely on it.
type ExitCode int

const (
	ExitClean    ExitCode = 0
	ExitFindings ExitCode = 1
	ExitError    ExitCode = 2
)

// ExitFor returns the code of a report. One that could not look everywhere is never clean.
func ExitFor(findings, incomplete bool) ExitCode {
	switch {
	case findings:
		return ExitFindings
	case incomplete:
		return ExitError
	}
	return ExitClean
}

// Curable is an error that says what to do about it.
type Curable struct {
	Err  error
	Cure runbook.Step
}

func (c Curable) Error() string { return c.Err.Error() }

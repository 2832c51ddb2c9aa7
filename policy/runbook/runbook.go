// Package runbook shapes what atmostone tells a person: the facts, then the safe way, then the
// override. It also keeps text from the cluster harmless in a terminal and in a shell.
package runbook

import "strings"

// Runbook explains a hazard and the ways past it.
type Runbook struct {
	// Facts are one line each. The first stands alone in a one-line UI.
	Facts []string `json:"facts"`
	// Steps are ordered safest first.
	Steps []Step `json:"steps,omitempty"`
}

// Step is one line of advice, and the commands that carry it out.
type Step struct {
	Text     string   `json:"text"`
	Commands []string `json:"commands,omitempty"`
}

// Do returns a step.
func Do(text string, commands ...string) Step {
	return Step{Text: text, Commands: commands}
}

// Lines returns the runbook as printable lines. Commands, and nothing else, are indented.
func (r Runbook) Lines() []string {
	var lines []string
	for _, fact := range r.Facts {
		lines = append(lines, Printable(fact))
	}
	for _, step := range r.Steps {
		lines = append(lines, Printable(step.Text))
		for _, command := range step.Commands {
			lines = append(lines, "  "+Printable(command))
		}
	}
	return lines
}

func (r Runbook) String() string {
	return strings.Join(r.Lines(), "\n")
}

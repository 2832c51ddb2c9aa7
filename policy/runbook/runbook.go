// Package runbook shapes what atmostone tells a person: the facts, then the safe way, then the
// override. It also keeps text from the cluster harmless in a terminal and in a shell.
package runbook

import (
	"slices"
	"strings"
)

// Runbook explains a hazard and the ways past it.
type Runbook struct {
	// Facts are one line each. The first stands alone in a one-line UI.
	Facts []string `json:"facts"`
	// Steps are ordered safest first.
	Steps []Step `json:"steps,omitempty"`
}

// Step is one line of advice, and the commands that carry it out.
type Step struct {
	Text     string    `json:"text"`
	Commands []Command `json:"commands,omitempty"`
}

func Do(text string, commands ...Command) Step {
	return Step{Text: text, Commands: commands}
}

// Rights returns what the commands of these steps need, once each.
func Rights(steps ...Step) (rights []Right) {
	for _, step := range steps {
		for _, first := range step.Commands {
			for c := &first; c != nil; c = c.Into {
				if c.Needs != (Right{}) && !slices.Contains(rights, c.Needs) {
					rights = append(rights, c.Needs)
				}
			}
		}
	}
	return rights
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
			lines = append(lines, "  "+Printable(command.String()))
		}
	}
	return lines
}

func (r Runbook) String() string {
	return strings.Join(r.Lines(), "\n")
}

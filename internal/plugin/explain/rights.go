package explain

import (
	"cmp"
	"slices"

	"atmostone.io/atmostone/policy/runbook"
)

// finishSteps marks those that the user may not take. Whom to ask comes before the overrides, which are
// often all that such a user could do alone.
func (d *draft) finishSteps(lacking func([]runbook.Right) []runbook.Right) {
	lacks := lacking(runbook.Rights(slices.Concat(d.Steps, d.overrides)...))
	var marked bool
	for _, steps := range [][]runbook.Step{d.Steps, d.overrides} {
		for i, step := range steps {
			if lacks := slices.DeleteFunc(runbook.Rights(step), func(r runbook.Right) bool { return !slices.Contains(lacks, r) }); len(lacks) > 0 {
				steps[i].Text, marked = "(You may not "+lacks[len(lacks)-1].String()+".) "+step.Text, true
			}
		}
	}
	if marked {
		contact := cmp.Or(d.contact, d.config.Contact, "whoever administers the cluster")
		d.advise("For a step that you may not take, ask: " + runbook.Excerpt(contact))
	}
	d.Steps = append(d.Steps, d.overrides...)
}

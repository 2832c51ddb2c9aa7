package explain

import (
	"slices"
	"testing"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

func TestAStepThatTheUserMayNotTakeIsMarked(t *testing.T) {
	pod := kinds.Pod.Ref("db", "pg-0")
	d := &draft{situation: situation{contact: "#storage"}}
	d.advise("Look:", pod.Kubectl("describe"))
	d.advise("Release:", kinds.Node.Ref("", "n7").Plugin("release"))
	d.overrides = []runbook.Step{runbook.Do("Last:", pod.Kubectl("delete", "--force"))}
	d.finishSteps(func(needed []runbook.Right) []runbook.Right {
		return slices.DeleteFunc(needed, func(r runbook.Right) bool { return r.Verb == "get" })
	})
	var got []string
	for _, step := range d.Steps {
		got = append(got, step.Text)
	}
	want := []string{
		"Look:", "For the steps below that you may not take, ask: #storage",
		"(You may not patch nodes.) Release:", "(You may not delete pods.) Last:",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

package kube

import (
	"fmt"
	"strings"
	"testing"

	"atmostone.io/atmostone/policy/kinds"
)

func TestTargetsAreReadAsKubectlReadsThem(t *testing.T) {
	choices := Kinds{kinds.Pod, kinds.Set, kinds.KruiseSet}
	for args, want := range map[string]string{
		"pod/a":                         "[{pod a}]",
		"PODS a b":                      "[{pod a} {pod b}]",
		"po/a sts/b":                    "[{pod a} {statefulset b}]",
		"statefulset.apps/a":            "[{statefulset a}]",
		"statefulsets.apps.kruise.io/a": "[{statefulsets.apps.kruise.io a}]",
		"":                              "name an object, as pod/NAME",
		"a":                             `"a" is not of the form TYPE/NAME`,
		"pod/":                          "is not of the form",
		"pod/db/a":                      "is not of the form",
		"deploy/a":                      `"deploy" is not a type that this verb takes: pod, statefulset`,
	} {
		targets, err := choices.Parse(strings.Fields(args))
		if got := fmt.Sprint(targets, err); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", args, got, want)
		}
	}
	if target, err := (Kinds{kinds.Node}).ParseOne([]string{"n7"}); err != nil || target != (Target{kinds.Node, "n7"}) {
		t.Errorf("a bare name gave %v, %v", target, err)
	}
	if _, err := choices.ParseOne([]string{"pod/a", "pod/b"}); err == nil {
		t.Error("two objects passed for one")
	}
}

package apiserver_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/policy"
)

// TestEveryCase shares one cluster, since a scene with an overdue pod takes half a minute to age.
func TestEveryCase(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	denied := slices.DeleteFunc(cases.All(), func(c cases.Case) bool { return !c.Want.Denied() })
	scenes := stage(t, cluster, "case", cases.All())
	forSafeWay, forOverride := stage(t, cluster, "safe", denied), stage(t, cluster, "risk", denied)

	t.Run("passes with no guard", func(t *testing.T) {
		each(t, scenes, func(t *testing.T, s *cases.Scene) { wantDenied(t, play(t, s, cases.DryRun), false) })
	})
	t.Run("in warn mode", func(t *testing.T) { checkMildMode(t, cluster, scenes, "warn") })
	t.Run("in audit mode", func(t *testing.T) { checkMildMode(t, cluster, scenes, "audit") })
	t.Run("with settings", func(t *testing.T) { checkSettings(t, cluster, scenes) })
	t.Run("from each tool in the catalog", func(t *testing.T) { checkCatalog(t, cluster, scenes) })
	t.Run("with every read refused", func(t *testing.T) { checkUnableToRead(t, cluster, scenes) })
	t.Run("with the guard down", func(t *testing.T) {
		guard.ForTest(t, cluster, guard.Options{}).Kill()
		each(t, scenes, func(t *testing.T, s *cases.Scene) {
			result := play(t, s, cases.DryRun)
			if refused := strings.Contains(result.Refusal, "failed calling webhook"); refused != s.Closed || !refused && result.Refusal != "" {
				t.Errorf("want refused = %v, got %+v", s.Closed, result)
			}
		})
	})

	g := guard.ForTest(t, cluster, guard.Options{})
	t.Run("as a dry run", func(t *testing.T) { checkVerdicts(t, g, scenes, cases.DryRun) })
	t.Run("for real", func(t *testing.T) { checkVerdicts(t, g, scenes, cases.Real) })
	t.Run("pasting the safe way", func(t *testing.T) { checkSafeWay(t, cluster, forSafeWay) })
	t.Run("pasting the override", func(t *testing.T) { checkOverride(t, cluster, forOverride) })
}

// checkVerdicts wants each request answered rightly, and logged and counted exactly once.
func checkVerdicts(t *testing.T, g *guard.Guard, scenes []*cases.Scene, effect cases.Effect) {
	tail := &auditTail{guard: g}
	tail.next(t)
	before, recorded := metrics(t, g), map[cases.Verdict]float64{}
	each(t, scenes, func(t *testing.T, s *cases.Scene) {
		wasInTrash := inTrash(t, s)
		result := play(t, s, effect)
		if trashed, want := !wasInTrash && inTrash(t, s), s.Trashes && effect == cases.Real; trashed != want {
			t.Errorf("the volume went into the trash: %v, want %v", trashed, want)
		}
		var got, want []string
		for _, line := range tail.next(t) {
			got = append(got, line.Rule+" "+line.Outcome+" "+line.Reason)
			if line.DryRun != (effect == cases.DryRun) {
				t.Errorf("dryRun = %v in %+v", line.DryRun, line)
			}
		}
		if s.Want.Rule != "" {
			want = []string{string(s.Want.Rule) + " " + s.Want.Outcome.String() + " " + string(s.Want.Reason)}
			recorded[s.Want]++
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("audit lines (-want +got):\n%s", diff)
		}
		wantDenied(t, result, s.Want.Denied())
		if warned := s.Want.Outcome == policy.Warn || s.Want.Outcome == policy.WouldDeny; warned != (len(result.Warnings) > 0) {
			t.Errorf("want warned = %v, got %q", warned, result.Warnings)
		}
		for _, part := range s.Says {
			wantText(t, result.Text(), s.Expand(part))
		}
		if regexp.MustCompile(`\bdead\b`).MatchString(result.Text()) {
			t.Errorf("the guard cannot know that anything is dead:\n%s", result.Text())
		}
	})
	after := metrics(t, g)
	for verdict, want := range recorded {
		labels := guard.Labels{"rule": string(verdict.Rule), "outcome": verdict.Outcome.String(), "reason": string(verdict.Reason)}
		if got := after.Sum("atmostone_decisions_total", labels) - before.Sum("atmostone_decisions_total", labels); got != want {
			t.Errorf("%v was counted %v times, want %v", labels, got, want)
		}
	}
	if failed := after.Sum("atmostone_read_failures_total", nil) + after.Sum("atmostone_review_errors_total", nil); failed != 0 {
		t.Errorf("%v reads or reviews failed", failed)
	}
}

// checkMildMode wants nothing refused, even with the guard down, and every denial still on record.
func checkMildMode(t *testing.T, cluster *controlplane.ControlPlane, scenes []*cases.Scene, mode string) {
	g := guard.ForTest(t, cluster, guard.Options{Config: "mode: " + mode})
	tail := &auditTail{guard: g}
	each(t, scenes, func(t *testing.T, s *cases.Scene) {
		result, lines := play(t, s, cases.DryRun), tail.next(t)
		wantDenied(t, result, false)
		if s.Want.Denied() && (len(lines) != 1 || lines[0].Outcome != "would_deny" || lines[0].Mode != mode) {
			t.Errorf("want one would_deny in mode %s, got %+v", mode, lines)
		}
		labelledWarn := s.Want.Outcome == policy.WouldDeny
		switch {
		case mode == "warn" && s.Want.Denied():
			wantText(t, result.Text(), "atmostone would deny this: ", "The safe way")
		case mode == "audit" && !labelledWarn && len(result.Warnings) > 0:
			t.Errorf("audit mode is silent, got %q", result.Warnings)
		}
	})
	g.Kill()
	for _, s := range scenes {
		wantDenied(t, play(t, s, cases.DryRun), false)
	}
}

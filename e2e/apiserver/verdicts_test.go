package apiserver_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
)

// TestEveryCase shares one cluster, since a scene with an overdue pod takes half a minute to age.
func TestEveryCase(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	scenes := stage(t, cluster, "case", cases.All())

	t.Run("with settings", func(t *testing.T) { checkSettings(t, cluster, scenes) })
	t.Run("from each tool in the catalog", func(t *testing.T) { checkCatalog(t, cluster, scenes) })
	t.Run("with no guard, and in the mild modes", func(t *testing.T) { checkMildModes(t, cluster, scenes) })
	t.Run("with every read refused", func(t *testing.T) { checkUnableToRead(t, cluster, scenes) })

	g := guard.ForTest(t, cluster, guard.Options{})
	dryRun := playUnder(t, cluster, g, scenes, cases.DryRun)
	t.Run("as a dry run", dryRun.check)
	g.Kill()
	t.Run("with the guard down", func(t *testing.T) {
		results := playAll(t, scenes, cases.DryRun)
		each(t, scenes, func(t *testing.T, s *cases.Scene) {
			refusal := results[s].Refusal
			if refused := strings.Contains(refusal, "failed calling webhook"); refused != s.Closed || !refused && refusal != "" {
				t.Errorf("want refused = %v, got %+v", s.Closed, results[s])
			}
		})
	})

	unregister(t, cluster, find(t, scenes, failsClosed))
	forSafeWay := stage(t, cluster, "safe", oneForEachSafeWay(dryRun))
	g = guard.ForTest(t, cluster, guard.Options{})
	forReal := playUnder(t, cluster, g, scenes, cases.Real)
	t.Run("for real", forReal.check)
	t.Run("pasting the override", func(t *testing.T) { checkOverride(t, cluster, forReal) })
	t.Run("pasting the safe way", func(t *testing.T) { checkSafeWay(t, cluster, forSafeWay) })
}

func playAll(t *testing.T, scenes []*cases.Scene, effect cases.Effect) map[*cases.Scene]cases.Result {
	t.Helper()
	var mu sync.Mutex
	results := map[*cases.Scene]cases.Result{}
	testutil.InParallel(t, 8, len(scenes), func(i int) error {
		result, err := scenes[i].Play(t.Context(), effect)
		if err != nil {
			return fmt.Errorf("%s: %w", scenes[i].Case.Name, err)
		}
		mu.Lock()
		defer mu.Unlock()
		results[scenes[i]] = result
		return nil
	})
	return results
}

// pass is what came of playing each scene once.
type pass struct {
	scenes  []*cases.Scene
	effect  cases.Effect
	results map[*cases.Scene]cases.Result
	// lines and trashed go by the scene's namespace.
	lines         map[string][]auditLine
	trashed       sets.Set[string]
	before, after guard.Metrics
}

// playUnder reads the log and the volumes once for all scenes, since that costs more than a request does.
func playUnder(t *testing.T, cluster *controlplane.ControlPlane, g *guard.Guard, scenes []*cases.Scene, effect cases.Effect) pass {
	t.Helper()
	tail := &auditTail{guard: g}
	tail.next(t)
	p := pass{scenes: scenes, effect: effect, lines: map[string][]auditLine{}, before: metrics(t, g)}
	wasInTrash := volumesInTrash(t, cluster)
	p.results = playAll(t, scenes, effect)
	p.trashed, p.after = volumesInTrash(t, cluster).Difference(wasInTrash), metrics(t, g)
	for _, line := range tail.next(t) {
		about := line.Object.Namespace + line.Object.Name
		i := slices.IndexFunc(scenes, func(s *cases.Scene) bool { return strings.HasPrefix(about, s.Name) })
		if i < 0 {
			t.Fatalf("an audit line belongs to no scene: %+v", line)
		}
		p.lines[scenes[i].Name] = append(p.lines[scenes[i].Name], line)
	}
	return p
}

func volumesInTrash(t *testing.T, cluster *controlplane.ControlPlane) sets.Set[string] {
	t.Helper()
	volumes, err := cluster.Client.CoreV1().PersistentVolumes().List(t.Context(), metav1.ListOptions{})
	testutil.Must(t, err)
	names := sets.New[string]()
	for _, volume := range volumes.Items {
		if disks.InTrash(&volume) {
			names.Insert(volume.Name)
		}
	}
	return names
}

// denied returns the scenes that should have been refused.
func (p pass) denied() []*cases.Scene {
	return slices.DeleteFunc(slices.Clone(p.scenes), func(s *cases.Scene) bool { return !s.Want.Denied() })
}

// check wants each request answered rightly, and logged and counted exactly once.
func (p pass) check(t *testing.T) {
	each(t, p.scenes, p.checkScene)
	recorded := map[cases.Verdict]float64{}
	for _, s := range p.scenes {
		if s.Want.Rule != "" {
			recorded[s.Want]++
		}
	}
	for verdict, want := range recorded {
		labels := guard.Labels{"rule": string(verdict.Rule), "outcome": verdict.Outcome.String(), "reason": string(verdict.Reason)}
		if got := p.after.Sum("atmostone_decisions_total", labels) - p.before.Sum("atmostone_decisions_total", labels); got != want {
			t.Errorf("%v was counted %v times, want %v", labels, got, want)
		}
	}
	if failed := p.after.Sum("atmostone_read_failures_total", nil) + p.after.Sum("atmostone_review_errors_total", nil); failed != 0 {
		t.Errorf("%v reads or reviews failed", failed)
	}
}

func (p pass) checkScene(t *testing.T, s *cases.Scene) {
	if trashed, want := p.trashed.Has(s.Name), s.Trashes && p.effect == cases.Real; trashed != want {
		t.Errorf("the volume went into the trash: %v, want %v", trashed, want)
	}
	var got, want []string
	for _, line := range p.lines[s.Name] {
		got = append(got, line.Rule+" "+line.Outcome+" "+line.Reason)
		if line.DryRun != (p.effect == cases.DryRun) {
			t.Errorf("dryRun = %v in %+v", line.DryRun, line)
		}
	}
	if s.Want.Rule != "" {
		want = []string{string(s.Want.Rule) + " " + s.Want.Outcome.String() + " " + string(s.Want.Reason)}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("audit lines (-want +got):\n%s", diff)
	}
	result := p.results[s]
	wantDenied(t, result, s.Want.Denied())
	if s.Want.Denied() {
		wantText(t, result.Refusal, "\nThe safe way")
	}
	if warned := s.Want.Outcome == policy.Warn || s.Want.Outcome == policy.WouldDeny; warned != (len(result.Warnings) > 0) {
		t.Errorf("want warned = %v, got %q", warned, result.Warnings)
	}
	for _, part := range s.Says {
		wantText(t, result.Text(), s.Expand(part))
	}
	if regexp.MustCompile(`\bdead\b`).MatchString(result.Text()) {
		t.Errorf("the guard cannot know that anything is dead:\n%s", result.Text())
	}
}

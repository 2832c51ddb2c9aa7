// Package apiserver_test checks the verdicts on a real API server, with the real binary.
package apiserver_test

import (
	"slices"
	"strings"
	"testing"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestMain(m *testing.M) {
	controlplane.RunAtLeast(5)
	m.Run()
}

func stage(t *testing.T, cluster *controlplane.ControlPlane, prefix string, all []cases.Case) []*cases.Scene {
	t.Helper()
	scenes, err := cases.Stage(t.Context(), cluster.Client, prefix, all)
	testutil.Must(t, err)
	return scenes
}

// pick returns the cases of these names.
func pick(t *testing.T, names ...string) []cases.Case {
	t.Helper()
	all := cases.All()
	var picked []cases.Case
	for _, name := range names {
		picked = append(picked, all[index(t, all, name, func(c cases.Case) string { return c.Name })])
	}
	return picked
}

func find(t *testing.T, scenes []*cases.Scene, name string) *cases.Scene {
	t.Helper()
	return scenes[index(t, scenes, name, func(s *cases.Scene) string { return s.Case.Name })]
}

func index[T any](t *testing.T, all []T, name string, nameOf func(T) string) int {
	t.Helper()
	i := slices.IndexFunc(all, func(item T) bool { return nameOf(item) == name })
	if i < 0 {
		t.Fatalf("no case is called %q", name)
	}
	return i
}

func each(t *testing.T, scenes []*cases.Scene, check func(*testing.T, *cases.Scene)) {
	t.Helper()
	for _, scene := range scenes {
		t.Run(scene.Case.Name, func(t *testing.T) { check(t, scene) })
	}
}

func play(t *testing.T, scene *cases.Scene, effect cases.Effect) cases.Result {
	t.Helper()
	result, err := scene.Play(t.Context(), effect)
	if err != nil {
		t.Fatalf("%s: %v", scene.Case.Name, err)
	}
	return result
}

func wantDenied(t *testing.T, result cases.Result, denied bool) {
	t.Helper()
	if guard.Refused(result.Refusal) != denied || !denied && result.Refusal != "" {
		t.Fatalf("want denied = %v, got %+v", denied, result)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func kubectl(t *testing.T, cluster *controlplane.ControlPlane, args ...string) string {
	t.Helper()
	output, err := cluster.Kubectl(t.Context(), args...)
	testutil.Must(t, err)
	return output
}

func metrics(t *testing.T, g *guard.Guard) guard.Metrics {
	t.Helper()
	m, err := g.Metrics(t.Context())
	testutil.Must(t, err)
	return m
}

// auditLine is the part of the guard's log that programs may rely on.
type auditLine struct {
	Rule, Outcome, Reason, Mode, User, Caller, Witness string
	DryRun, SetsAcknowledgement                        bool
	Object                                             struct{ Kind, Namespace, Name, UID string }
	Node                                               struct{ Name, State, ProviderID string }
	Acknowledgement                                    struct{ State, Reason string }
	RemovedFinalizers                                  []string
}

// auditTail reads the lines that a guard has written since the last call.
type auditTail struct {
	guard *guard.Guard
	read  int
}

func (a *auditTail) next(t *testing.T) []auditLine {
	t.Helper()
	log := a.guard.Logs()
	end := strings.LastIndex(log, "\n") + 1
	lines, err := guard.Decisions[auditLine](log[a.read:end])
	testutil.Must(t, err)
	a.read = end
	return lines
}

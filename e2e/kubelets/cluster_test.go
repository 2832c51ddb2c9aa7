//go:build e2e

package kubelets

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/e2e/internal/rig"
	"atmostone.io/atmostone/internal/dev/testutil"
)

const outOfService = "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"

// cluster is a rig whose last node is the spare: the one that stays healthy, and takes the pods that move.
type cluster struct {
	*rig.Rig
	spare *rig.Node
}

// slots limits the clusters of the short tests. The tests mostly wait, so `make e2e` gives a high -parallel,
// but too many clusters at once would starve each other.
var slots = make(chan struct{}, 2)

// newCluster waits for a slot, and holds it until the test ends.
func newCluster(t *testing.T, o rig.Options) cluster {
	t.Helper()
	slots <- struct{}{}
	t.Cleanup(func() { <-slots })
	return startCluster(t, o)
}

func startCluster(t *testing.T, o rig.Options) cluster {
	t.Helper()
	r := rig.ForTest(t, o)
	return cluster{Rig: r, spare: r.Nodes[len(r.Nodes)-1]}
}

func (c cluster) startGuard(t *testing.T) *guard.Guard {
	t.Helper()
	return guard.ForTest(t, c.ControlPlane, guard.Options{})
}

// try runs a kubectl command line as a person would. No argument may hold a space.
func (c cluster) try(t *testing.T, line string) (string, error) {
	return c.Kubectl(t.Context(), strings.Fields(line)...)
}

// do runs a kubectl command line that must succeed.
func (c cluster) do(t *testing.T, format string, args ...any) string {
	t.Helper()
	out, err := c.try(t, fmt.Sprintf(format, args...))
	testutil.Must(t, err)
	return out
}

// says returns the condition that a kubectl command line prints these words.
func (c cluster) says(line, words string) func(context.Context) error {
	return func(ctx context.Context) error {
		out, err := c.Kubectl(ctx, strings.Fields(line)...)
		return testutil.Unless(err == nil && strings.Contains(out, words), "it prints %q", out)
	}
}

// refusal runs a kubectl command line that the guard itself must refuse, and returns what kubectl printed.
func (c cluster) refusal(t *testing.T, format string, args ...any) string {
	t.Helper()
	line := fmt.Sprintf(format, args...)
	out, err := c.try(t, line)
	if err == nil || !guard.Refused(out) {
		t.Fatalf("the guard did not refuse kubectl %s (error: %v):\n%s", line, err, out)
	}
	return out
}

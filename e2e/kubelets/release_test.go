//go:build e2e

package kubelets

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/e2e/internal/rig"
	"atmostone.io/atmostone/internal/dev/poll"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// Both nodes go silent in the same way, as far as Kubernetes can see. Only one machine is off.
func TestAStoppedKubeletAndAPoweredOffMachine(t *testing.T) {
	t.Parallel()
	const signOfLife = "answered a connection just now"
	c := newCluster(t, rig.Options{Nodes: 3})
	alive := &set{namespace: "kubelet-stopped", home: c.Nodes[0]}
	dead := &set{namespace: "powered-off", home: c.Nodes[1]}
	c.deploy(t, alive, dead)
	c.startGuard(t)
	report, _ := c.plugin(t, "doctor")
	expectWords(t, report, "the check of the kubelet's port reaches n1, n2")
	testutil.Must(t, alive.home.StopKubelet(t.Context()))
	testutil.Must(t, dead.home.PowerOff(t.Context()))
	for _, home := range c.homes() {
		testutil.Must(t, home.AwaitUnreachable(t.Context()))
	}

	t.Run("the witness hears the machine whose kubelet stopped", func(t *testing.T) {
		for _, step := range []string{force, "delete node $NODE", "taint node $NODE " + outOfService} {
			if denial := c.refusal(t, "%s", alive.expand(step)); !strings.Contains(denial, signOfLife) {
				t.Errorf("the denial of %q does not say %q:\n%s", step, signOfLife, denial)
			}
		}
	})

	t.Run("it does not hear the one that is off, and that loosens nothing", func(t *testing.T) {
		for _, step := range []string{force, "delete node $NODE"} {
			if denial := c.refusal(t, "%s", dead.expand(step)); strings.Contains(denial, signOfLife) {
				t.Errorf("the denial of %q says %q:\n%s", step, signOfLife, denial)
			}
		}
	})

	t.Run("explain predicts the warning on a Fenced node whose machine answers", func(t *testing.T) {
		// Automation may taint it, and this effect frees no pod.
		const taint = "taint node n1 --as-group=system:masters --as=system:serviceaccount:ops:fencer node.kubernetes.io/out-of-service:NoSchedule"
		c.do(t, taint)
		defer c.do(t, taint+"-")
		report, _ := c.plugin(t, "explain pod/db-0 -n "+alive.namespace)
		expectWords(t, strings.Join(strings.Fields(report), " "), "force delete pod kubelet-stopped/db-0 admits, and warns")
		expectWords(t, c.do(t, "%s --dry-run=server", alive.expand(force)), signOfLife)
	})

	t.Run("release refuses the machine that still runs", func(t *testing.T) {
		out, err := c.release(t, alive.home)
		if !errors.As(err, new(*exec.ExitError)) || !strings.Contains(out, signOfLife) {
			t.Errorf("want a failure that says %q, got %v:\n%s", signOfLife, err, out)
		}
		if taints := c.do(t, "get node %s -o jsonpath={.spec.taints}", alive.home.Name); strings.Contains(taints, "out-of-service") {
			t.Errorf("the node was tainted: %s", taints)
		}
		alive.expectUntouched(t)
		alive.journal().expectTurns(t, alive.first)
	})

	t.Run("release alone recovers the machine that is off", func(t *testing.T) {
		dead.expectReleased(t)
	})

	t.Run("and the other, once it is off too", func(t *testing.T) {
		testutil.Must(t, alive.home.PowerOff(t.Context()))
		// The witness keeps an answer for a moment, so as to dial once for a burst.
		testutil.Await(t, "the witness to hear nothing", func(context.Context) error {
			_, err := c.try(t, alive.expand("taint node $NODE --dry-run=server "+outOfService))
			return err
		})
		alive.expectReleased(t)
	})
}

func (c cluster) release(t *testing.T, node *rig.Node) (string, error) {
	t.Helper()
	return c.plugin(t, "release node/"+node.Name+" --machine-is-off")
}

func (c cluster) plugin(t *testing.T, args string) (string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), poll.Patience)
	defer cancel()
	return guard.Script(ctx, c.ControlPlane, "", "exec kubectl atmostone "+args)
}

func (c cluster) mustPlugin(t *testing.T, args string) {
	t.Helper()
	out, err := c.plugin(t, args)
	testutil.Must(t, err)
	t.Log(out)
}

// expectReleased runs release, which must not return before the member runs elsewhere.
func (s *set) expectReleased(t *testing.T) {
	t.Helper()
	out, err := s.release(t, s.home)
	testutil.Must(t, err)
	t.Log(out)
	pod, err := s.pod(t.Context())
	testutil.Must(t, err)
	if pod.Spec.NodeName != s.spare.Name {
		t.Errorf("release returned while db-0 was on %q", pod.Spec.NodeName)
	}
	s.awaitRecovery(t)
}

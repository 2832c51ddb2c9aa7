//go:build e2e

package power

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy"
)

// A Node with no Ready condition is silent, and with no address the witness dials nothing.
const nodeWithMember = `
{apiVersion: v1, kind: Node, metadata: {name: %[1]s}}
---
{apiVersion: v1, kind: Pod, metadata: {name: %[1]s-0, namespace: default, labels: {atmostone.io/guard: "true"}},
 spec: {nodeName: %[1]s, containers: [{name: db, image: localhost/db}]}}`

// withNodes starts a control plane that has these nodes, each with a member.
func withNodes(t *testing.T, nodes ...string) *controlplane.ControlPlane {
	t.Helper()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	for _, node := range nodes {
		_, err := cluster.Apply(t.Context(), fmt.Sprintf("---"+nodeWithMember, node))
		testutil.Must(t, err)
	}
	return cluster
}

func TestTheGuardAndRelease(t *testing.T) {
	// A sample with a time of its own is stored once, so that no newer one comes until the test says so.
	lingering := func(node string) string {
		return fmt.Sprintf("chassis{node=%q} 1 %d\n", node, metav1.Now().UnixMilli())
	}
	const running = "chassis{node=\"running\"} 1\n"
	server := scrape(t, running+lingering("just-off")+lingering("unseen"))
	cluster := withNodes(t, "running", "just-off", "unseen")
	g := guard.ForTest(t, cluster, guard.Options{Config: fmt.Sprintf("power: {prometheus: {url: %q, selector: %q, maxAge: 10m}}", server.URL, byName)})
	plugin, err := guard.Build(t.Context(), guard.Plugin)
	testutil.Must(t, err)

	taint := func(ctx context.Context, node string) (string, error) {
		return cluster.Kubectl(ctx, "taint", "node", node, "--dry-run=server", "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute")
	}
	// release returns once it is waiting for a newer sample.
	release := func(t *testing.T, node string, args ...string) *process.Process {
		t.Helper()
		testutil.Await(t, "the taint to be refused", func(ctx context.Context) error {
			if out, _ := taint(ctx, node); !guard.Refused(out) || !strings.Contains(out, "Its power was on at") {
				return fmt.Errorf("kubectl said: %s", out)
			}
			return nil
		})
		args = append([]string{"release", "node/" + node, "--machine-is-off", "--wait=false"}, args...)
		run, err := process.Start(cluster.Command(t.Context(), plugin, args...), filepath.Join(t.TempDir(), "release.log"))
		testutil.Must(t, err)
		testutil.Must(t, run.AwaitLog(t.Context(), "Waiting for a newer sample"))
		return run
	}
	expect := func(t *testing.T, run *process.Process, node string, released bool, says string) {
		t.Helper()
		failure := run.Wait()
		taints, err := cluster.Kubectl(t.Context(), "get", "node", node, "-o", "jsonpath={.spec.taints}")
		testutil.Must(t, err)
		if (failure == nil) != released || strings.Contains(taints, "out-of-service") != released || !strings.Contains(run.Logs(), says) {
			t.Errorf("want %q, and released to be %t; got the error %v, the taints %s, and:\n%s", says, released, failure, taints, run.Logs())
		}
	}

	t.Run("a machine that stays on is refused", func(t *testing.T) {
		expect(t, release(t, "running"), "running", false, "Refused: running seems to be running")
	})

	t.Run("a Ready node's power is in the tokens", func(t *testing.T) {
		ready := []byte(`{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`)
		_, err := cluster.Client.CoreV1().Nodes().Patch(t.Context(), "running", types.MergePatchType, ready, metav1.PatchOptions{}, "status")
		testutil.Must(t, err)
		options := &metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), DryRun: policy.DryRunForDigest()}
		warnings := fmt.Sprint(cluster.Client.CoreV1().RESTClient().Delete().Namespace("default").Resource("pods").Name("running-0").Body(options).Do(t.Context()).Warnings())
		if !strings.Contains(warnings, "observed=condition,up,") || !strings.Contains(warnings, "observed=power,up,") {
			t.Errorf("the warnings are %s", warnings)
		}
	})

	t.Run("one that was on at the last scrape is released after the next", func(t *testing.T) {
		run := release(t, "just-off")
		server.export(running + `chassis{node="just-off"} 0`)
		expect(t, run, "just-off", true, "Its power read as off at")
	})

	t.Run("losing Prometheus ends no wait, and changes no verdict", func(t *testing.T) {
		run := release(t, "unseen", "--timeout=9s")
		server.Kill()
		expect(t, run, "unseen", false, "Refused: unseen seems to be running")
		if out, err := taint(t.Context(), "unseen"); err != nil || !strings.Contains(out, "could not be read from Prometheus") {
			t.Errorf("want a warning alone, got %v:\n%s", err, out)
		}
		seen, err := g.Metrics(t.Context())
		testutil.Must(t, err)
		if seen.Sum("atmostone_power_read_failures_total", nil) == 0 {
			t.Error("no failure was counted")
		}
	})
}

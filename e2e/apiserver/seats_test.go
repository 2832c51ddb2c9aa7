package apiserver_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/chart"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestABurstOfCallersLeavesTheGuardASeat(t *testing.T) {
	t.Parallel()
	const burst = 40
	cluster := controlplane.ForTest(t, controlplane.Options{APIServerFlags: []string{"--max-requests-inflight=20", "--max-mutating-requests-inflight=10"}})
	scene := stage(t, cluster, "seats", pick(t, "force on a Gone node"))[0]
	kubectl(t, cluster, "create", "namespace", "atmostone")
	kubectl(t, cluster, "create", "serviceaccount", "operator")
	kubectl(t, cluster, "create", "clusterrolebinding", "operator", "--clusterrole=cluster-admin", "--serviceaccount=default:operator")
	rendered, err := chart.Render(t.Context(), "atmostone", "")
	testutil.Must(t, err)
	testutil.Must(t, guard.ApplyChart(t.Context(), cluster, rendered))
	own, err := cluster.ServiceAccount(t.Context(), "atmostone", "atmostone")
	testutil.Must(t, err)
	program, err := guard.Build(t.Context(), guard.Server)
	testutil.Must(t, err)
	g, err := guard.StartReplica(t.Context(), cluster, program, "", "--kubeconfig="+own.Kubeconfig)
	testutil.Must(t, err)
	t.Cleanup(g.Kill)
	operator, err := cluster.ServiceAccount(t.Context(), "default", "operator")
	testutil.Must(t, err)
	pods := kubernetes.NewForConfigOrDie(operator.Config).CoreV1().Pods(scene.Name)

	// Each of these is admitted, if the guard can read that the node is gone.
	starved := func(ctx context.Context) int64 {
		var count atomic.Int64
		var callers sync.WaitGroup
		for range burst {
			callers.Go(func() {
				err := pods.Delete(ctx, "pg-0", metav1.DeleteOptions{GracePeriodSeconds: new(int64), DryRun: []string{metav1.DryRunAll}})
				if err != nil && strings.Contains(err.Error(), "could not read") {
					count.Add(1)
				} else if err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		return count.Load()
	}
	if n := starved(t.Context()); n > 0 {
		t.Errorf("the guard could not read for %d of %d callers", n, burst)
	}
	kubectl(t, cluster, "delete", "flowschema", "atmostone", "--ignore-not-found")
	testutil.Await(t, "the reads to starve without the FlowSchema", func(context.Context) error {
		n := starved(t.Context())
		t.Logf("without it, the guard could not read for %d of %d callers", n, burst)
		return testutil.Unless(n > 0, "none did, so the test shows nothing")
	})
}

package bench

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/e2e/internal/guard"
)

const (
	refusalsPerRound = 200
	// A Ready node costs the guard one more read, of its Lease.
	healthyPod, readyNode = "orders-1", "ready"
)

// refusalTime is a round's median, in milliseconds, by the state of the pod's node.
type refusalTime struct{ silent, ready float64 }

// measureRefusal is how long a caller waits for a refusal, through the API server and with live reads.
func measureRefusal(ctx context.Context, r run) (table, error) {
	return withCluster(ctx, func(c *cluster) (table, error) {
		if err := c.addHealthyMember(ctx); err != nil {
			return table{}, err
		}
		n := r.scale(refusalsPerRound)
		times, err := interleave(r, []contender{atmostone, doNothing, baseline}, func(who contender) (refusalTime, error) {
			return under(ctx, c, who, func(in installed) (t refusalTime, err error) {
				if t.silent, err = c.timeRefusals(ctx, who, strandedPod, n); err != nil {
					return t, err
				}
				if t.ready, err = c.timeRefusals(ctx, who, healthyPod, n); err != nil || in.guard == nil {
					return t, err
				}
				return t, checkNodeStates(ctx, in.guard, n)
			})
		})
		if err != nil {
			return table{}, err
		}
		return refusalTable(n, times[0], times[1], times[2]), nil
	})
}

func refusalTable(n int, ours, floor, policy []refusalTime) table {
	silent := func(times []refusalTime) samples {
		return pluck(times, func(t refusalTime) float64 { return t.silent })
	}
	ready := func(times []refusalTime) samples { return pluck(times, func(t refusalTime) float64 { return t.ready }) }
	return table{fmt.Sprintf("the median of %d refused force deletes a round, one at a time", n), []row{
		atMost(2, "silent node, atmostone / do-nothing webhook", silent(ours).over(silent(floor)), 2),
		atMost(2, "Ready node, atmostone / do-nothing webhook", ready(ours).over(ready(floor)), 2),
		figure("silent node, baseline policy / do-nothing webhook", silent(policy).over(silent(floor)), 2),
		figure("ms on a silent node, atmostone", silent(ours), 2),
		figure("ms on a Ready node, atmostone", ready(ours), 2),
		figure("ms on a silent node, do-nothing webhook", silent(floor), 2),
	}}
}

func (c *cluster) addHealthyMember(ctx context.Context) error {
	if err := c.createNode(ctx, newNode(readyNode, corev1.ConditionTrue)); err != nil {
		return err
	}
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: readyNode}, Spec: coordinationv1.LeaseSpec{
		RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(24 * 60 * 60)),
	}}
	if _, err := c.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Create(ctx, lease, metav1.CreateOptions{}); err != nil {
		return err
	}
	return c.runPod(ctx, memberPod(healthyPod, readyNode))
}

func (c *cluster) timeRefusals(ctx context.Context, who contender, pod string, n int) (float64, error) {
	const warmUp = 30
	var milliseconds samples
	for range warmUp + n {
		start := time.Now()
		err := c.client.CoreV1().Pods(namespace).Delete(ctx, pod, forced())
		milliseconds = append(milliseconds, time.Since(start).Seconds()*1000)
		if err := who.answered("a force delete", err); err != nil {
			return 0, err
		}
	}
	return milliseconds[warmUp:].median(), nil
}

// checkNodeStates shows that the refusals rested on reads that worked. A failed read is refused too.
func checkNodeStates(ctx context.Context, g *guard.Guard, n int) error {
	metrics, err := g.Metrics(ctx)
	if err != nil {
		return err
	}
	for _, state := range []string{"Unreachable", "Ready"} {
		if got := metrics.Sum("atmostone_decisions_total", guard.Labels{"node_state": state, "dry_run": "false"}); got < float64(n) {
			return fmt.Errorf("the guard found the node %s %v times in %d", state, got, n)
		}
	}
	return nil
}

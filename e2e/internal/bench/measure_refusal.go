package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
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

// refusalTime holds a round's medians, in milliseconds.
type refusalTime struct {
	// silent and ready are the refusals, by the state of the pod's node.
	silent, ready float64
	// read is one live read of a node, for scale.
	read float64
}

// measureRefusal is how long a caller waits for a refusal, through the API server and with live reads.
func measureRefusal(ctx context.Context, r run) (table, error) {
	return withCluster(ctx, func(c *cluster) (table, error) {
		if err := c.addHealthyMember(ctx); err != nil {
			return table{}, err
		}
		n := r.scale(refusalsPerRound)
		contenders := append([]contender{doNothing, sameEntries, baseline}, r.builds...)
		times, err := interleave(r, contenders, func(who contender) (refusalTime, error) {
			return under(ctx, c, who, func(in installed) (refusalTime, error) {
				t, err := c.timeRefusals(ctx, who, n)
				if err != nil || in.guard == nil {
					return t, err
				}
				return t, checkNodeStates(ctx, in.guard, n)
			})
		})
		if err != nil {
			return table{}, err
		}
		return refusalTable(n, times[0], times[1], times[2], times[3:]), nil
	})
}

func refusalTable(n int, floor, entries, policy []refusalTime, builds [][]refusalTime) table {
	onSilent, onReady := func(t refusalTime) float64 { return t.silent }, func(t refusalTime) float64 { return t.ready }
	silent, ready, least := pluck(builds[0], onSilent), pluck(builds[0], onReady), pluck(floor, onSilent)
	return table{fmt.Sprintf("the median of %d refused force deletes a round, one at a time", n), slices.Concat([]row{
		atMost(2, "atmostone / do-nothing webhook", silent.over(least), 2),
		atMost(2, "the same on a Ready node", ready.over(pluck(floor, onReady)), 2),
		figure("atmostone / do-nothing webhook behind its entries", silent.over(pluck(entries, onSilent)), 2),
		figure("baseline policy / do-nothing webhook", pluck(policy, onSilent).over(least), 2),
		figure("ms, atmostone", silent, 2),
		figure("ms, atmostone on a Ready node", ready, 2),
		figure("ms, do-nothing webhook", least, 2),
		figure("ms, do-nothing webhook behind atmostone's entries", pluck(entries, onSilent), 2),
		figure("ms, one read of a node", pluck(floor, func(t refusalTime) float64 { return t.read }), 2),
	}, againstOther("time on a silent node", builds, onSilent), againstOther("time on a Ready node", builds, onReady))}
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
	return c.runPod(ctx, memberPod(healthyPod, readyNode), corev1.PodReady)
}

func (c *cluster) timeRefusals(ctx context.Context, who contender, n int) (refusalTime, error) {
	asGuard, err := protobufClient(c.guardAccount.Config)
	if err != nil {
		return refusalTime{}, err
	}
	silent, silentErr := medianMilliseconds(n, func() error { return c.refuseForce(ctx, who, strandedPod) })
	ready, readyErr := medianMilliseconds(n, func() error { return c.refuseForce(ctx, who, healthyPod) })
	read, readErr := medianMilliseconds(n, func() error {
		_, err := asGuard.CoreV1().Nodes().Get(ctx, silentNode, metav1.GetOptions{})
		return err
	})
	return refusalTime{silent, ready, read}, errors.Join(silentErr, readyErr, readErr)
}

// refuseForce sends a force delete, and fails unless the contender refuses it.
func (c *cluster) refuseForce(ctx context.Context, who contender, pod string) error {
	return who.answered("a force delete", c.client.CoreV1().Pods(namespace).Delete(ctx, pod, forced()))
}

func medianMilliseconds(n int, request func() error) (float64, error) {
	const warmUp = 30
	var milliseconds samples
	for range warmUp + n {
		start := time.Now()
		if err := request(); err != nil {
			return 0, err
		}
		milliseconds = append(milliseconds, time.Since(start).Seconds()*1000)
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

package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
)

const (
	zoneNodes, podsPerNode = 100, 50
	zoneWidth              = 64
	fewNodes, manyNodes    = 500, 5000
)

// zone is a cluster in which the first nodes have gone silent.
type zone struct {
	*cluster
	nodes, silent int
}

// outage is one build's turn in one zone.
type outage struct {
	zone
	build contender
}

func (o outage) String() string { return fmt.Sprintf("%s, %d nodes", o.build, o.nodes) }

// burst is what one round of force deletes, one for each pod of the zone, came to.
type burst struct {
	tally
	seconds, slowest    float64
	nodeReads, guardCPU float64
	idle, loaded        memory
}

// measureZone is the day that the guard is for. Its rounds alternate between a small cluster and a large one.
func measureZone(ctx context.Context, r run) (table, error) {
	return withZone(ctx, r, fewNodes, func(small zone) (table, error) {
		return withZone(ctx, r, manyNodes, func(large zone) (table, error) {
			outages := []outage{{small, atmostone}}
			for _, build := range r.builds {
				outages = append(outages, outage{large, build})
			}
			bursts, err := interleave(r, outages, func(o outage) (burst, error) {
				b, err := under(ctx, o.cluster, o.build, func(in installed) (burst, error) { return o.fail(ctx, in.guard) })
				if err != nil {
					return b, err
				}
				return b, o.createPods(ctx, b.admitted)
			})
			if err != nil {
				return table{}, err
			}
			return zoneTable(small, large, bursts[0], bursts[1:]), nil
		})
	})
}

func withZone(ctx context.Context, r run, nodes int, use func(zone) (table, error)) (table, error) {
	return withCluster(ctx, func(c *cluster) (table, error) {
		z := zone{c, r.scale(nodes), r.scale(zoneNodes)}
		r.say(fmt.Sprintf("creating %d nodes and %d pods", z.nodes, z.pods()))
		if err := z.populate(ctx); err != nil {
			return table{}, err
		}
		return use(z)
	})
}

// zoneTable takes this build's bursts in the small cluster, and each build's in the large one.
func zoneTable(small, large zone, few []burst, builds [][]burst) table {
	many := builds[0]
	all, requests := slices.Concat(few, many), float64(small.pods())
	of := func(figure func(burst) float64) samples { return pluck(all, figure) }
	peak, seconds := func(b burst) float64 { return b.loaded.peak }, func(b burst) float64 { return b.seconds }
	title := fmt.Sprintf("%d force deletes a round, %d at a time, over %d silent nodes", small.pods(), zoneWidth, small.silent)
	return table{title, slices.Concat([]row{
		never("timeouts and other failures", of(func(b burst) float64 { return float64(b.failures) })),
		never("wrong verdicts", of(func(b burst) float64 { return float64(b.wrong) })),
		never("requests without exactly one right audit line", of(func(b burst) float64 { return float64(b.unrecorded) })),
		figure("reads of a node for each request", of(func(b burst) float64 { return b.nodeReads / requests }), 2),
		figure("seconds for all", of(seconds), 1),
		figure("seconds for the slowest", of(func(b burst) float64 { return b.slowest }), 2),
		figure("µs of the guard's CPU a request", of(func(b burst) float64 { return b.guardCPU * 1e6 / requests }), 0),
		atMost(48, fmt.Sprintf("peak MiB, %d nodes", small.nodes), pluck(few, peak), 1),
		atMost(48, fmt.Sprintf("peak MiB, %d nodes", large.nodes), pluck(many, peak), 1),
		figure(fmt.Sprintf("peak, %d / %d nodes", large.nodes, small.nodes), pluck(many, peak).over(pluck(few, peak)), 2),
		figure("MiB before the burst", of(func(b burst) float64 { return b.idle.now }), 1),
		figure("MiB of the peak that are the program's file", of(func(b burst) float64 { return b.loaded.mapped }), 1),
	}, againstOther("peak memory", builds, peak), againstOther("time", builds, seconds))}
}

func (z zone) pods() int { return z.silent * podsPerNode }

func zonePod(i int) string { return fmt.Sprint("zone-", i) }

// outcomeOn mixes the verdicts, so that a read which is shared with the wrong node shows. One silent node
// in ten is fenced, and one is acknowledged.
func outcomeOn(node int) policy.Outcome {
	switch node % 10 {
	case 1:
		return policy.Admit
	case 3:
		return policy.Warn
	}
	return policy.Deny
}

func (z zone) populate(ctx context.Context) error {
	err := inParallel(ctx, z.nodes, setupWidth, func(ctx context.Context, i int) error {
		if i >= z.silent {
			return z.createNode(ctx, newNode(nodeName(i), corev1.ConditionTrue))
		}
		node := newNode(nodeName(i), corev1.ConditionUnknown)
		if outcomeOn(i) == policy.Admit {
			node.Spec.Taints = []corev1.Taint{machine.OutOfService()}
		}
		if err := z.createNode(ctx, node); err != nil || outcomeOn(i) != policy.Warn {
			return err
		}
		// An acknowledgement that came with the spec would not count.
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, policy.TwoWriters.Key(), policy.AckAccepted)
		_, err := z.client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "kubectl-annotate"})
		return err
	})
	if err != nil {
		return err
	}
	all := make([]int, z.pods())
	for i := range all {
		all[i] = i
	}
	return z.createPods(ctx, all)
}

// createPods numbers a node's pods together, which is the order in which a script or a controller goes through them.
func (z zone) createPods(ctx context.Context, pods []int) error {
	return inParallel(ctx, len(pods), setupWidth, func(ctx context.Context, i int) error {
		return z.createPod(ctx, memberPod(zonePod(pods[i]), nodeName(pods[i]/podsPerNode)))
	})
}

func (z zone) fail(ctx context.Context, g *guard.Guard) (b burst, err error) {
	before, err := z.metrics(ctx)
	if err != nil {
		return b, err
	}
	if b.idle, err = memoryOf(g.PID()); err != nil {
		return b, err
	}
	answers, seconds, start := make([]error, z.pods()), make(samples, z.pods()), time.Now()
	b.guardCPU, err = cpuDuring(g.PID(), func() error {
		return inParallel(ctx, z.pods(), zoneWidth, func(ctx context.Context, i int) error {
			sent := time.Now()
			answers[i] = z.client.CoreV1().Pods(namespace).Delete(ctx, zonePod(i), forced())
			seconds[i] = time.Since(sent).Seconds()
			return nil
		})
	})
	if err != nil {
		return b, err
	}
	b.seconds, b.slowest = time.Since(start).Seconds(), slices.Max(seconds)
	if b.loaded, err = memoryOf(g.PID()); err != nil {
		return b, err
	}

	after, afterErr := z.metrics(ctx)
	own, ownErr := g.Metrics(ctx)
	lines, err := guard.Decisions[auditLine](g.Logs())
	if err := errors.Join(afterErr, ownErr, err); err != nil {
		return b, err
	}
	b.tally = tallyBurst(answers, lines)
	// The caller sees neither of these.
	b.failures += int(increase(before, after, failedOpen, nil) + own.Sum("atmostone_read_failures_total", nil))
	b.nodeReads = increase(before, after, "apiserver_request_total", guard.Labels{"verb": "GET", "resource": "nodes"})
	if b.nodeReads < float64(z.silent) {
		return b, fmt.Errorf("the API server counted %v reads of %d nodes", b.nodeReads, z.silent)
	}
	return b, nil
}

type auditLine struct {
	Outcome string
	Object  struct{ Name string }
}

// tally compares a burst with what should have happened.
type tally struct {
	failures, wrong, unrecorded int
	// admitted are the pods that are gone.
	admitted []int
}

// tallyBurst takes the answer to each pod's delete, and the guard's log.
func tallyBurst(answers []error, lines []auditLine) (t tally) {
	recorded := map[string][]string{}
	for _, line := range lines {
		recorded[line.Object.Name] = append(recorded[line.Object.Name], line.Outcome)
	}
	for pod, err := range answers {
		want := outcomeOn(pod / podsPerNode)
		if err == nil {
			t.admitted = append(t.admitted, pod)
		}
		switch {
		case err != nil && !guard.Refused(err.Error()):
			t.failures++
		case (err != nil) != (want == policy.Deny):
			t.wrong++
		}
		if !slices.Equal(recorded[zonePod(pod)], []string{want.String()}) {
			t.unrecorded++
		}
	}
	return t
}

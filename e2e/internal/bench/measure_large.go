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

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/policy/disks"
)

const (
	largeNodes, membersPerNode, statelessPerNode = 100, 50, 200
	taintsAtOnce, claimsAtOnce                   = 20, 200
	protectedNamespace, protectedDisks           = "protected", 2000
	// membersNamespace keeps the members apart from the Deployment pods.
	membersNamespace = metav1.NamespacePublic
)

// large is a cluster of full, silent nodes.
type large struct {
	*cluster
	nodes, taints, claims, disks int
}

// volley is one burst of dry runs, all sent at once.
type volley struct {
	what    string
	size    int
	refused bool
	send    func(ctx context.Context, i int) error
}

func (c volley) String() string { return fmt.Sprintf("%d %s", c.size, c.what) }

type volleyResult struct{ wrong, slowest, podBytes, peak float64 }

// measureLarge sends the requests that make the guard list.
func measureLarge(ctx context.Context, r run) (table, error) {
	return withCluster(ctx, func(c *cluster) (table, error) {
		l := large{c, r.scale(largeNodes), r.scale(taintsAtOnce), r.scale(claimsAtOnce), r.scale(protectedDisks)}
		r.say(fmt.Sprintf("creating %d pods", l.nodes*(membersPerNode+statelessPerNode)))
		if err := l.populate(ctx); err != nil {
			return table{}, err
		}
		volleys := l.volleys()
		results, err := interleave(r, volleys, func(volley volley) (volleyResult, error) {
			return under(ctx, c, atmostone, func(in installed) (volleyResult, error) { return l.release(ctx, in.guard, volley) })
		})
		t := table{title: fmt.Sprintf("%d silent nodes, each with %d members and %d Deployment pods", l.nodes, membersPerNode, statelessPerNode)}
		for i := 0; err == nil && i < len(volleys); i++ {
			of := func(figure func(volleyResult) float64) samples { return pluck(results[i], figure) }
			name := volleys[i].String() + ": "
			t.rows = append(t.rows,
				never(name+"wrong answers", of(func(r volleyResult) float64 { return r.wrong })),
				atMost(128, name+"peak MiB", of(func(r volleyResult) float64 { return r.peak }), 0),
				figure(name+"seconds for the slowest", of(func(r volleyResult) float64 { return r.slowest }), 2),
				atMost(1000, name+"kB of pods read for each", of(func(r volleyResult) float64 { return r.podBytes / 1000 }), 1))
		}
		return t, err
	})
}

func (l large) volleys() []volley {
	core, dryRun := l.client.CoreV1(), []string{metav1.DryRunAll}
	deleteClaim := func(ctx context.Context, i int) error {
		return core.PersistentVolumeClaims(namespace).Delete(ctx, fmt.Sprint("cache-", i), metav1.DeleteOptions{DryRun: dryRun})
	}
	return []volley{
		{"Node deletes", l.nodes, true, func(ctx context.Context, i int) error {
			return core.Nodes().Delete(ctx, nodeName(i), metav1.DeleteOptions{DryRun: dryRun})
		}},
		{"taints", l.taints, false, func(ctx context.Context, i int) error {
			taint := `{"spec":{"taints":[{"key":"` + corev1.TaintNodeOutOfService + `","effect":"NoExecute"}]}}`
			_, err := core.Nodes().Patch(ctx, nodeName(i), types.MergePatchType, []byte(taint), metav1.PatchOptions{DryRun: dryRun})
			return err
		}},
		{"delete of a claim of no member", 1, false, deleteClaim},
		{"deletes of such claims", l.claims, false, deleteClaim},
		{fmt.Sprintf("delete of a namespace with %d protected claims", l.disks), 1, true, func(ctx context.Context, _ int) error {
			return core.Namespaces().Delete(ctx, protectedNamespace, metav1.DeleteOptions{DryRun: dryRun})
		}},
	}
}

func (l large) populate(ctx context.Context) error {
	const perNode = membersPerNode + statelessPerNode
	_, err := l.client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: protectedNamespace, Labels: map[string]string{disks.ProtectLabel: "true"}},
	}, metav1.CreateOptions{})
	return errors.Join(err,
		inParallel(ctx, l.nodes, setupWidth, func(ctx context.Context, i int) error {
			return l.createNode(ctx, newNode(nodeName(i), corev1.ConditionUnknown))
		}),
		inParallel(ctx, l.nodes*perNode, setupWidth, func(ctx context.Context, i int) error {
			pod := statelessPod(fmt.Sprint("web-", i), nodeName(i/perNode))
			if i%perNode < membersPerNode {
				pod = memberPod(fmt.Sprint("db-", i), nodeName(i/perNode))
				pod.Namespace = membersNamespace
			}
			return l.createPod(ctx, pod)
		}),
		inParallel(ctx, l.claims, setupWidth, func(ctx context.Context, i int) error {
			return cases.CreateDisk(ctx, l.client, namespace, fmt.Sprint("cache-", i))
		}),
		inParallel(ctx, l.disks, setupWidth, func(ctx context.Context, i int) error {
			return cases.CreateDisk(ctx, l.client, protectedNamespace, fmt.Sprint("data-", i))
		}))
}

func (l large) release(ctx context.Context, g *guard.Guard, c volley) (result volleyResult, err error) {
	before, err := l.metrics(ctx)
	if err != nil {
		return result, err
	}
	wrong, seconds := make(samples, c.size), make(samples, c.size)
	_ = inParallel(ctx, c.size, c.size, func(ctx context.Context, i int) error {
		sent := time.Now()
		if err := c.send(ctx, i); (err != nil) != c.refused || err != nil && !guard.Refused(err.Error()) {
			wrong[i] = 1
		}
		seconds[i] = time.Since(sent).Seconds()
		return nil
	})
	after, afterErr := l.metrics(ctx)
	used, err := memoryOf(g.PID())
	listed := increase(before, after, "apiserver_response_sizes_sum", guard.Labels{"verb": "LIST", "resource": "pods"})
	return volleyResult{
		wrong: wrong.sum() + increase(before, after, failedOpen, nil), slowest: slices.Max(seconds), peak: used.peak,
		podBytes: listed / float64(c.size),
	}, errors.Join(afterErr, err)
}

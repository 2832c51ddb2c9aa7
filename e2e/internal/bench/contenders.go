package bench

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/poll"
)

//go:embed data/baseline-policy.yaml
var baselinePolicy []byte

// contender is a way to guard a cluster.
type contender struct {
	name    string
	install installer
	// refused recognises its refusals. It is nil for the contender that refuses nothing.
	refused func(message string) bool
}

type installer func(context.Context, *cluster) (installed, error)

type installed struct {
	remove func(context.Context) error
	// guard is set for a build of atmostone only.
	guard *guard.Guard
}

func (c contender) String() string { return c.name }

var (
	noGuard   = contender{"no guard", installNothing, nil}
	baseline  = contender{"baseline policy", installBaseline, says("ValidatingAdmissionPolicy 'baseline-")}
	doNothing = contender{"do-nothing webhook", installDoNothing(bareEntry), says(doNothingRefusal)}
	atmostone = build("atmostone", "")
	// sameEntries tells the cost of the guard's match conditions from that of its server and its reads.
	sameEntries = contender{"do-nothing webhook behind atmostone's entries", installDoNothing(guardsEntries), says(doNothingRefusal)}
)

func says(part string) func(string) bool {
	return func(message string) bool { return strings.Contains(message, part) }
}

// under takes a result while the contender, and no other, is in force.
func under[R any](ctx context.Context, c *cluster, who contender, take func(installed) (R, error)) (result R, err error) {
	in, err := who.install(ctx, c)
	if err != nil {
		return result, err
	}
	if err = c.awaitInForce(ctx, who); err == nil {
		result, err = take(in)
	}
	if err == nil {
		err = c.checkInForce(ctx, who)
	}
	if err = errors.Join(err, in.remove(ctx)); err != nil {
		return result, err
	}
	return result, c.awaitInForce(ctx, noGuard)
}

func (c *cluster) awaitInForce(ctx context.Context, who contender) error {
	return poll.Until(ctx, who.name+" to be in force", func(ctx context.Context) error { return c.checkInForce(ctx, who) })
}

// checkInForce sends four dry runs that every contender refuses, one for each of the baseline's policies.
func (c *cluster) checkInForce(ctx context.Context, who contender) error {
	dryRun, force, pods := []string{metav1.DryRunAll}, forced(), c.client.CoreV1().Pods(namespace)
	force.DryRun = dryRun
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "orders"}, Spec: appsv1.StatefulSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: podTemplate.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: podTemplate.Labels}, Spec: podTemplate.Spec},
	}}
	set.Spec.Template.Spec.TerminationGracePeriodSeconds = force.GracePeriodSeconds
	_, setErr := c.client.AppsV1().StatefulSets(namespace).Create(ctx, set, metav1.CreateOptions{DryRun: dryRun})
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: strandedPod}, DeleteOptions: &force}
	return errors.Join(
		who.answered("a set with a grace period of 0", setErr),
		who.answered("a force delete", pods.Delete(ctx, strandedPod, force)),
		who.answered("a forced eviction", pods.EvictV1(ctx, eviction)),
		who.answered("a node's delete", c.client.CoreV1().Nodes().Delete(ctx, silentNode, metav1.DeleteOptions{DryRun: dryRun})),
	)
}

// answered checks that a hazardous request got this contender's own answer.
func (c contender) answered(request string, err error) error {
	switch {
	case err == nil && c.refused != nil:
		return fmt.Errorf("%s was admitted", request)
	case err != nil && (c.refused == nil || !c.refused(err.Error())):
		return fmt.Errorf("%s got an answer that is not from %s: %w", request, c, err)
	}
	return nil
}

func installNothing(context.Context, *cluster) (installed, error) {
	return installed{remove: func(context.Context) error { return nil }}, nil
}

func installBaseline(ctx context.Context, c *cluster) (installed, error) {
	path := filepath.Join(c.Dir, "baseline-policy.yaml")
	err := os.WriteFile(path, baselinePolicy, 0o600)
	if err == nil {
		_, err = c.Kubectl(ctx, "create", "--validate=false", "--filename", path)
	}
	return installed{remove: func(ctx context.Context) error {
		_, err := c.Kubectl(ctx, "delete", "--wait=false", "--filename", path)
		return err
	}}, err
}

// build is the guard at this path, or this checkout's if it is empty. Each build registers its own webhooks.
func build(name, path string) contender {
	return contender{name, func(ctx context.Context, c *cluster) (installed, error) {
		env, err := chartEnv()
		if err != nil {
			return installed{}, err
		}
		g, err := guard.Start(ctx, c.ControlPlane, guard.Options{Binary: path, Kubeconfig: c.guardAccount.Kubeconfig, Env: env})
		return installed{guard: g, remove: func(context.Context) error { return g.Stop() }}, err
	}, guard.Refused}
}

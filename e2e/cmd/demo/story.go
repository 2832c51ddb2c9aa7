package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/poll"
	"atmostone.io/atmostone/internal/dev/process"
)

const database = `apiVersion: v1
kind: Namespace
metadata: {name: db}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: pg, namespace: db}
spec:
  replicas: 2
  selector: {matchLabels: {app: pg}}
  template:
    metadata: {labels: {app: pg}}
    spec:
      containers: [{name: postgres, image: postgres}]
`

const (
	showPods    = "kubectl -n db get pods -o custom-columns=NAME:.metadata.name,STATUS:.status.phase,NODE:.spec.nodeName"
	forceDelete = "kubectl -n db delete pod pg-0 --force"
	acknowledge = "kubectl -n db annotate pod pg-0 ack-at-most-one-risk=true"
	safeWay     = "kubectl taint node n1 node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"
)

type story struct {
	screen
	cluster *controlplane.ControlPlane
	guard   *guard.Guard
	nodes   *nodes
	plugin  string
}

func (s story) play(ctx context.Context) error {
	for i, step := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"A StatefulSet runs a database. Kubernetes promises at most one pg-0.", s.deploy},
		{"Someone force deletes pg-0. Its node is healthy, so there is no need.", s.forceOnHealthyNode},
		{"n1 becomes unreachable. It may be dead, or cut off and still writing.", s.loseNode},
		{"Now a force delete is tempting, and could give two writers.", s.forceOnSilentNode},
		{"Someone who knows that pg-0 has stopped says so, and is let through.", s.override},
		{"Someone deletes the wrong namespace. It has a disk, so they are stopped.", s.deleteByHand},
		{"A pipeline deletes it too, and is not stopped. The disk goes to the trash.", s.deleteByPipeline},
		{"One command brings the namespace and its PVC back, with the data.", s.restore},
		{"The metrics count the force deletes.", s.showMetrics},
	} {
		s.heading(ctx, fmt.Sprintf("%d. %s", i+1, step.title))
		if err := step.play(ctx); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return nil
}

func (s story) deploy(ctx context.Context) error {
	if _, err := s.cluster.Apply(ctx, database); err != nil {
		return err
	}
	if err := s.awaitRunning(ctx, "pg-1", "n1"); err != nil {
		return err
	}
	return s.succeeds(ctx, showPods, "pg-0")
}

func (s story) forceOnHealthyNode(ctx context.Context) error {
	return s.isRefused(ctx, forceDelete, "--now")
}

func (s story) loseNode(ctx context.Context) error {
	s.nodes.silence("n1")
	s.shell(faint, fmt.Sprintf("Waiting about %s for the node controller to notice.", silence))
	err := poll.Until(ctx, "n1 to be marked unreachable", func(ctx context.Context) error {
		node, err := s.cluster.Client.CoreV1().Nodes().Get(ctx, "n1", metav1.GetOptions{})
		if err == nil && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnreachable }) {
			return errors.New("it has no such taint")
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.succeeds(ctx, "kubectl get nodes", "NotReady")
}

func (s story) forceOnSilentNode(ctx context.Context) error {
	return s.isRefused(ctx, forceDelete, safeWay, acknowledge)
}

func (s story) override(ctx context.Context) error {
	if err := s.succeeds(ctx, acknowledge, "annotated"); err != nil {
		return err
	}
	if err := s.succeeds(ctx, forceDelete, "force deleted"); err != nil {
		return err
	}
	if err := s.awaitRunning(ctx, "pg-0", "n2"); err != nil {
		return err
	}
	return s.succeeds(ctx, showPods, "n2")
}

func (s story) showMetrics(ctx context.Context) error {
	url := "http://" + s.guard.MetricsAddress + "/metrics"
	s.prompt("curl -s " + url + " | grep -E '^atmostone_(decisions|overrides)_total.*force-delete'")
	text, err := s.cluster.Get(ctx, url)
	if err != nil {
		return err
	}
	const decisions, overrides, rule = "atmostone_decisions_total", "atmostone_overrides_total", "force-delete"
	for line := range strings.Lines(text) {
		if (strings.HasPrefix(line, decisions) || strings.HasPrefix(line, overrides)) && strings.Contains(line, rule) {
			s.shell(unstyled, line)
		}
	}
	metrics, err := guard.ParseMetrics(text)
	if err != nil {
		return err
	}
	denied := metrics.Sum(decisions, guard.Labels{"rule": rule, "outcome": "deny"})
	overridden := metrics.Sum(overrides, guard.Labels{"rule": rule})
	if denied != 2 || overridden != 1 {
		return fmt.Errorf("the metrics count %v denials and %v overrides, and there were 2 and 1", denied, overridden)
	}
	return nil
}

func (s story) succeeds(ctx context.Context, line string, says ...string) error {
	out, err := s.kubectl(ctx, line)
	if err != nil {
		return err
	}
	s.shell(unstyled, out)
	return expect(out, says)
}

func (s story) isRefused(ctx context.Context, line string, says ...string) error {
	out, err := s.kubectl(ctx, line)
	s.shell(red, out)
	if err == nil || !guard.Refused(out) {
		return fmt.Errorf("the guard did not refuse %q", line)
	}
	return expect(out, says)
}

func (s story) kubectl(ctx context.Context, line string) (string, error) {
	s.prompt(line)
	if args, ok := strings.CutPrefix(line, "kubectl atmostone "); ok {
		return process.Output(s.cluster.Command(ctx, s.plugin, strings.Fields(args)...))
	}
	return s.cluster.Kubectl(ctx, strings.Fields(line)[1:]...)
}

func expect(out string, says []string) error {
	for _, text := range says {
		if !strings.Contains(out, text) {
			return fmt.Errorf("kubectl did not print %q", text)
		}
	}
	return nil
}

func (s story) awaitRunning(ctx context.Context, name, node string) error {
	return poll.Until(ctx, name+" to run on "+node, func(ctx context.Context) error {
		pod, err := s.cluster.Client.CoreV1().Pods("db").Get(ctx, name, metav1.GetOptions{})
		if err == nil && (pod.Spec.NodeName != node || pod.Status.Phase != corev1.PodRunning) {
			return fmt.Errorf("it is %s on %q; %s", pod.Status.Phase, pod.Spec.NodeName, s.nodes.trouble())
		}
		return err
	})
}

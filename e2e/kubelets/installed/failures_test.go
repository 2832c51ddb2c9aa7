//go:build e2e

package installed

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"atmostone.io/atmostone/internal/dev/testutil"
)

func killedReplica(t *testing.T, c *cluster) {
	s := c.startStream(t)
	victim, other := c.victim(t)
	testutil.Must(t, c.node(victim.Spec.NodeName).Signal(t.Context(), victim.container(), "SIGKILL"))
	c.awaitBusy(t, other)
	testutil.Await(t, "the kubelet to restart "+victim.Name, func(ctx context.Context) error {
		replicas, err := c.replicas(ctx, 2)
		for _, r := range replicas {
			if r.container() == victim.container() {
				return fmt.Errorf("%s still shows the killed container", r.Name)
			}
		}
		return err
	})
	s.finish(callFailed)
	c.requireUndisturbed(t, other)
}

func poweredOffReplica(t *testing.T, c *cluster) {
	s := c.startStream(t)
	victim, other := c.victim(t)
	node := c.node(victim.Spec.NodeName)
	testutil.Must(t, node.PowerOff(t.Context()))
	testutil.Must(t, node.AwaitUnreachable(t.Context()))
	c.awaitBusy(t, other)
	s.awaitRun(refused, steadyRun)

	c.fence(t, node)
	c.settle(t)
	s.finish(callFailed, callTimedOut)
	c.requireUndisturbed(t, other)
	c.unfence(t, node)
}

// A new API server can serve before it has learnt the Service's endpoints, so a call may fail. None
// may time out: that would be the guard hanging on its old connections.
func apiServerRestart(t *testing.T, c *cluster) {
	replicas := c.settle(t)
	s := c.startStream(t)
	testutil.Must(t, c.RestartAPIServer(t.Context()))
	c.awaitDenial(t, "which is Ready")
	s.finish(notServed, callFailed)
	c.requireUndisturbed(t, replicas...)
}

func refusedReads(t *testing.T, c *cluster) {
	acknowledged := set{"unreadable", "db", steadyNode, 1}
	c.create(t, acknowledged)
	c.kubectl(t, "annotate", "-n", acknowledged.namespace, "pod", acknowledged.member().Name, acknowledgement)
	replicas := c.settle(t)

	s := c.startStream(t)
	c.kubectl(t, "delete", "clusterrolebinding", "atmostone")
	c.awaitDenial(t, "which could not be read")
	s.awaitRun(refused, steadyRun)
	testutil.Must(t, c.answers(t.Context(), acknowledged.member(), admitted))

	c.reapply(t)
	c.awaitDenial(t, "which is Ready")
	s.finish()
	c.requireUndisturbed(t, replicas...)
}

// awaitDenial waits for the guard's denial of a force delete to hold these words.
func (c *cluster) awaitDenial(t *testing.T, words string) {
	t.Helper()
	testutil.Await(t, fmt.Sprintf("a denial that says %q", words), func(ctx context.Context) error {
		if got, err := c.forceDelete(ctx, target); got != refused || !strings.Contains(err.Error(), words) {
			return errors.Join(fmt.Errorf("the request was %s", got), err)
		}
		return nil
	})
}

func recreatedAccount(t *testing.T, c *cluster) {
	replicas := c.settle(t)
	c.kubectl(t, "delete", "-n", namespace, "serviceaccount", "atmostone")
	c.reapply(t)
	c.wait(t, "wait", "-n", namespace, "pod", "-l", replicaSelector, "--for=condition=Ready=false")
	// A kubelet would renew the spare token within 8 minutes. One that has just started has none in its cache.
	for _, r := range replicas {
		testutil.Must(t, c.node(r.Spec.NodeName).StopKubelet(t.Context()))
		testutil.Must(t, c.node(r.Spec.NodeName).StartKubelet(t.Context()))
	}
	c.awaitMetric(t, c.settle(t), "atmostone_canary_success", nil, 1)
	c.requireUndisturbed(t, replicas...)
}

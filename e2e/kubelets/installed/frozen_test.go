//go:build e2e

package installed

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/dev/testutil"
)

const (
	// burstWidth is twice the idle connections that an API server keeps, so that a burst uses them all.
	burstWidth = 50
	// shortly is how long calls may still go to a replica that has left the Service.
	shortly = 10 * time.Second
)

// The replica freezes straight after a burst, when the API server holds the most connections to it.
func frozenReplica(t *testing.T, c *cluster) {
	replicas := c.settle(t)
	for range 3 {
		c.burst(t.Context())
	}
	reviews := func(r replica) float64 {
		count, err := c.metric(t.Context(), r, "atmostone_reviews_total", nil)
		testutil.Must(t, err)
		return count
	}
	victim, other := replicas[0], replicas[1]
	before := reviews(victim)
	testutil.Await(t, victim.Name+" to get part of a burst", func(ctx context.Context) error {
		c.burst(ctx)
		return testutil.Unless(reviews(victim) > before+burstWidth/10, "it has had %v reviews", reviews(victim)-before)
	})

	testutil.Must(t, c.node(victim.Spec.NodeName).Signal(t.Context(), victim.container(), "SIGSTOP"))
	c.awaitOutOfService(t, victim)
	time.Sleep(shortly)
	if got := tally(c.burst(t.Context())); got[refused] != burstWidth {
		t.Errorf("%s after %s had left the Service, the force deletes were %v", shortly, victim.Name, got)
	}
	c.requireUndisturbed(t, other)
}

func (c *cluster) burst(ctx context.Context) []answer {
	answers := make([]answer, burstWidth)
	var group sync.WaitGroup
	for i := range answers {
		group.Go(func() { answers[i], _ = c.forceDelete(ctx, target) })
	}
	group.Wait()
	return answers
}

// awaitOutOfService also returns if the replica has been restarted, which can be over before the Service shows it.
func (c *cluster) awaitOutOfService(t *testing.T, r replica) {
	t.Helper()
	testutil.Await(t, r.Name+" to leave the Service", func(ctx context.Context) error {
		pod, err := c.Client.CoreV1().Pods(namespace).Get(ctx, r.Name, metav1.GetOptions{})
		if err != nil || (replica{*pod}).container() != r.container() {
			return err
		}
		list, err := c.Client.DiscoveryV1().EndpointSlices(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		left := slices.ContainsFunc(list.Items, func(slice discoveryv1.EndpointSlice) bool {
			return slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return e.TargetRef.Name == r.Name && !*e.Conditions.Ready })
		})
		return testutil.Unless(left, "it is still a ready endpoint")
	})
}

package policy_test

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

// slow answers each read after a delay, but for those of one fact, which hang. It keeps the server's limits.
type slow struct {
	policy.Cluster
	delay time.Duration
	hangs kinds.Fact
}

func (s slow) Read(ctx context.Context, q policy.Query) ([]metav1.Object, error) {
	wait := s.delay
	if q.Fact() == s.hangs {
		wait = 3 * time.Second
	}
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	if ctx.Err() != nil || q.Fact() == s.hangs {
		return nil, context.DeadlineExceeded
	}
	return s.Cluster.Read(ctx, q)
}

func (slow) Probe(context.Context, netip.AddrPort) machine.Reading {
	time.Sleep(300 * time.Millisecond)
	return machine.Silent
}

func TestOneSlowReadDoesNotUseUpTheTimeOfTheOthers(t *testing.T) {
	warning := labelled(namespace(), policy.ModeLabel, "warn")
	cluster, instances := postgres(""), []metav1.Object{}
	for i := range 8 {
		name := fmt.Sprint("replica-", i)
		cluster.Status.InstanceNames = append(cluster.Status.InstanceNames, name)
		instances = append(instances, pod(func(p *corev1.Pod) { p.Name, p.Spec.NodeName = name, name }),
			readyNode(func(n *corev1.Node) { n.Name = name }))
	}
	fenced := postgres(`["` + strings.Join(cluster.Status.InstanceNames[2:], `","`) + `"]`)
	fenced.Status = cluster.Status
	const long = 400 * time.Millisecond
	for _, tc := range []struct {
		name    string
		cluster slow
		request policy.Request
		want    string
	}{
		{"an empty node", slow{policy.NewFake(), time.Millisecond, kinds.Lease.One}, remove(silentNode()), "nothing"},
		{"a force delete", slow{policy.NewFake(warning), long, kinds.Node.One}, force(pod()), "would_deny forced or warn"},
		{"an eviction", slow{policy.NewFake(warning), long, kinds.Pod.One}, evict(zero), "would_deny pod_unreadable"},
		{"a volume", slow{policy.NewFake(warning), long, kinds.Claim.One}, remove(volume()), "would_deny protected_disk or warn"},
		{"a scale", slow{policy.NewFake(warning), long, kinds.Set.One}, scale(1, 0), "would_deny scaled_to_none"},
		{
			"a data owner", slow{policy.NewFake(warning), long, kinds.Set.All},
			remove(custom("postgresql.cnpg.io/v1", "Cluster")), "would_deny owner_deleted or warn",
		},
		{"a fence of many", slow{policy.NewFake(instances...), long, ""}, update(cluster, fenced), "nothing"},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 3300*time.Millisecond)
			defer cancel()
			if got := verdictOf(policy.Evaluate(defaults(), tc.request, policy.NewView(ctx, tc.cluster, now))); got != tc.want {
				t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
			}
			<-ctx.Done()
		})
	}
}

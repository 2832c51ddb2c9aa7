package explain

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/webhook/registration"
)

// askGuard sends the draft's attempts as dry runs. It learns from them what the guard sees, and whether it is up.
func (s *situation) askGuard(ctx context.Context, session *kube.Session, d *draft) {
	attempts := slices.Clone(d.attempts)
	// The guard looks at a machine only to judge a request about it.
	if len(d.atRisk) > 0 && d.Node.State != machine.Ready {
		if probe := forceDelete(d.atRisk[0]); !slices.ContainsFunc(attempts, func(a attempt) bool { return a.what == probe.what }) {
			attempts = append(attempts, probe)
		}
	}
	// Each call to a guard that hangs takes five seconds.
	replies := make([]kube.Reply, len(attempts))
	var calls sync.WaitGroup
	for i, try := range attempts {
		calls.Go(func() { replies[i] = try.dryRun(ctx, session) })
	}
	calls.Wait()

	s.replies = map[string]kube.Reply{}
	var answered, failed bool
	for i, reply := range replies {
		s.replies[attempts[i].what], s.told = reply, append(s.told, reply.Seen()...)
		s.contact = cmp.Or(s.contact, reply.Contact)
		_, callFailed := reply.CallFailure()
		answered, failed = answered || reply.Rule != "" || reply.Denied(), failed || callFailed
	}
	switch {
	case answered:
	case failed:
		s.outage = &outage{registered: true}
	case errors.Is(s.sendCanary(ctx, session, []string{metav1.DryRunAll}).Err, registration.ErrCanaryAdmitted):
		s.outage = &outage{registered: s.guard.Presence == kube.Registered}
	}
	// A dry run marks no volume, and so cannot show that the trash would hold the request up.
	if s.outage == nil && (slices.Contains(d.Causes, WaitsForGuard) || slices.ContainsFunc(attempts, s.endsClaim)) {
		s.trashStatus = trash.StatusIn(s.sendCanary(ctx, session, kube.DryRun(true)).Warnings)
	}
}

// serverObservations answers for the witness and for power with what the guard has seen. It dials nothing.
type serverObservations struct {
	policy.Cluster
	told *[]machine.Observation
}

func (s serverObservations) Probe(context.Context, netip.AddrPort) machine.Reading {
	return machine.Machine{}.With(*s.told...).From(machine.Witness).Reading
}

func (s serverObservations) Power(context.Context, string, string) machine.Observation {
	return machine.Machine{}.With(*s.told...).From(machine.Power)
}

// sendCanary tells a guard that has nothing to say from one that is down. The canary works in any
// namespace in which the user may write a ConfigMap.
func (s *situation) sendCanary(ctx context.Context, session *kube.Session, dryRun []string) (reply kube.Reply) {
	for _, namespace := range []string{cmp.Or(s.namespace(), session.Namespace), registration.CanaryNamespace(s.guard.Client())} {
		reply = kube.Send(ctx, func(ctx context.Context) error {
			return registration.SendCanary(ctx, session.Client.CoreV1(), namespace, dryRun)
		})
		if reply.Err == nil || errors.Is(reply.Err, registration.ErrCanaryAdmitted) {
			break
		}
	}
	return reply
}

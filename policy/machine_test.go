package policy_test

import (
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

func shutDown(n *corev1.Node) {
	n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: machine.ShutdownTaintKey})
}

// stamped has the API server's own time for the kubelet's last renewal.
func stamped(l *coordinationv1.Lease, age time.Duration) *coordinationv1.Lease {
	l.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "other", Time: ago(0)}, {Manager: "kubelet", Time: ago(age)}}
	return l
}

func TestIsTheMachineOff(t *testing.T) {
	// The node went silent seven minutes ago.
	early, late := acked(silentNode(), "kubectl", 30*time.Minute), acked(silentNode(), "kubectl", 5*time.Minute)
	taint := update(silentNode(), silentNode(tainted))
	for name, tc := range map[string]struct {
		world   world
		request policy.Request
		want    policy.Outcome
		says    string
	}{
		"the cloud's word":                     {with(silentNode(shutDown), lease(time.Hour)), force(pod()), policy.Admit, ""},
		"the cloud's word, and a fresh Lease":  {with(silentNode(shutDown), lease(time.Second)), force(pod()), policy.Deny, "shutdown taint does not count"},
		"the cloud's word, and an answer":      {with(silentNode(shutDown)).hearing(machine.Up), update(pod(held), pod()), policy.Deny, "answered"},
		"the cloud's word, and no Lease read":  {with(silentNode(shutDown)).failing(kinds.Lease.One), force(pod()), policy.Deny, "could not read lease"},
		"the cloud's word, for a Node delete":  {with(pod(), lease(time.Second)), remove(silentNode(shutDown)), policy.Deny, ""},
		"acknowledged, ran on, failed again":   {with(early, lease(8*time.Minute)), force(pod()), policy.Deny, "has ended"},
		"the same, for a Node delete":          {with(pod(), lease(8*time.Minute)), remove(early), policy.Deny, "has ended"},
		"acknowledged before it read silent":   {with(early, lease(31*time.Minute)), force(pod()), policy.Warn, ""},
		"acknowledged, and still renewing":     {with(late, lease(time.Second)), force(pod()), policy.Warn, ""},
		"a slow clock":                         {with(pod(), stamped(lease(time.Hour), time.Second)), update(readyNode(), readyNode(tainted)), policy.Deny, "is Ready"},
		"a fast clock that has stopped":        {with(pod(), stamped(lease(-time.Hour), time.Minute)), taint, policy.Warn, ""},
		"a fast clock, and no time of its own": {with(pod(), lease(-time.Hour)), taint, policy.Warn, "clock is wrong"},
		"a clock that is a little fast":        {with(pod(), lease(-30*time.Second)), taint, policy.Deny, "renewed its Lease"},
		"the taint lifted in silence":          {with(), update(silentNode(tainted), silentNode()), policy.Warn, "stops moving its pods"},
		"the taint lifted once it is back":     {with(), update(readyNode(tainted), readyNode()), policy.Admit, ""},
	} {
		d := tc.world.decideTwice(t, defaults(), tc.request)
		if outcome(d) != tc.want || tc.says != "" && !strings.Contains(d.Runbook.String(), tc.says) {
			t.Errorf("%s: want %s and %q, got %+v", name, tc.want, tc.says, d)
		}
	}
}

package policy_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

func TestNodeState(t *testing.T) {
	neverRenewed := lease(0)
	neverRenewed.Spec.RenewTime = nil
	for name, tc := range map[string]struct {
		world world
		want  machine.NodeState
	}{
		"the Lease is at its last moment":    {with(readyNode(), lease(40*time.Second)), machine.Ready},
		"the Lease has just run out":         {with(readyNode(), lease(41*time.Second)), machine.Unreachable},
		"the kubelet's clock is ahead":       {with(readyNode(), lease(-time.Hour)), machine.Ready},
		"the Lease was never renewed":        {with(readyNode(), neverRenewed), machine.Unreachable},
		"the Lease cannot be read":           {with(readyNode()).failing(kinds.Lease.One), machine.Unreadable},
		"tainted while it still reads Ready": {with(readyNode(tainted), lease(time.Hour)), machine.Unreachable},
		"tainted and NotReady":               {with(node(corev1.ConditionFalse, tainted)), machine.Fenced},
		"absent":                             {with(), machine.Gone},
		"absent, for all anyone can tell":    {with().failing(kinds.Node.One), machine.Unreadable},
	} {
		got := tc.world.view().Machine("n7")
		if got.State != tc.want {
			t.Errorf("%s: got %s, want %s", name, got.State, tc.want)
		}
	}
}

func TestAcknowledgementAge(t *testing.T) {
	stamped := func(at string) *corev1.Pod {
		return pod(func(p *corev1.Pod) {
			p.Annotations = map[string]string{policy.TwoWriters.Key(): "true", policy.AckTimeKey: at}
		})
	}
	for name, tc := range map[string]struct {
		object metav1.Object
		want   policy.AckState
	}{
		"an hour old":                        {acked(pod(), "kubectl-annotate", time.Hour), policy.AckValid},
		"a second older":                     {acked(pod(), "kubectl-annotate", time.Hour+time.Second), policy.AckExpired},
		"a year old on a set":                {acked(set(), "helm", 365*24*time.Hour), policy.AckValid},
		"inherited, then applied by hand":    {justAcked(acked(pod(), "kube-controller-manager", 2*time.Hour)), policy.AckValid},
		"expired, with a busy controller":    {acked(acked(pod(), "kubectl", 2*time.Hour), "kube-controller-manager", 0), policy.AckExpired},
		"inherited from a claim template":    {acked(claim(), "kube-controller-manager", 0), policy.AckInherited},
		"no managedFields and an old stamp":  {stamped("2030-01-01T00:00:00Z"), policy.AckExpired},
		"no managedFields and a fresh stamp": {stamped("2030-01-02T02:30:00Z"), policy.AckValid},
	} {
		if got := defaults().Acknowledgement(with().view(), policy.RiskOf(tc.object), tc.object); got.State != tc.want {
			t.Errorf("%s: got %s, want %s", name, got.State, tc.want)
		}
	}
}

func TestNamespaceLabelAndFloor(t *testing.T) {
	const enforce, warn, audit = policy.Enforce, policy.WarnOnly, policy.Audit
	for _, tc := range []struct {
		install, floor policy.Mode
		label          string
		want           policy.Mode
	}{
		{enforce, audit, "audit", audit},
		{enforce, warn, "audit", warn},
		{enforce, enforce, "warn", enforce},
		{enforce, audit, "Warn", enforce},
		{audit, audit, "enforce", enforce},
		{audit, enforce, "audit", audit},
		{audit, enforce, "", audit},
	} {
		config := policy.Config{Mode: tc.install, ModeFloor: tc.floor}
		if got := config.ModeIn(policy.RuleNode, map[string]string{policy.ModeLabel: tc.label}); got != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}

func TestARulesOwnLabelComesFirst(t *testing.T) {
	labels := map[string]string{"atmostone.io/mode": "warn", "atmostone.io/mode.volume": "enforce", "atmostone.io/mode.fence": "audit"}
	config := policy.Config{ModeFloor: policy.Audit}
	for rule, want := range map[policy.Rule]policy.Mode{policy.RuleVolume: policy.Enforce, policy.RuleFence: policy.Audit, policy.RuleFinalizer: policy.WarnOnly} {
		if got := config.ModeIn(rule, labels); got != want {
			t.Errorf("%s: got %s, want %s", rule, got, want)
		}
	}
	if got := (policy.Config{ModeFloor: policy.WarnOnly}).ModeIn(policy.RuleFence, labels); got != policy.WarnOnly {
		t.Errorf("below the floor: got %s", got)
	}
}

func TestASecondRulesFactsAreKept(t *testing.T) {
	d := with(silentNode()).decide(defaults(), update(pod(held), pod(unlabelled)))
	if d.Rule != policy.RuleForceDelete || !slices.Equal(d.Others, []policy.Rule{policy.RuleFinalizer}) || !slices.Equal(d.RemovedFinalizers, []string{"example.com/cleanup"}) {
		t.Errorf("got %+v", d)
	}
}

func TestATaintKeepsItsMembersBesideAnotherRule(t *testing.T) {
	acknowledged := func(n *corev1.Node) { ackedWith(n, policy.TwoWriters.Key(), "kubectl-annotate", 0) }
	before := silentNode(acknowledged, func(n *corev1.Node) { n.Finalizers = []string{"example.com/cleanup"} })
	d := with(pod()).decide(defaults(), update(before, silentNode(acknowledged, tainted)))
	if d.Hazard != policy.ReasonOutOfService || len(d.Affected) != 1 || len(d.RemovedFinalizers) != 1 {
		t.Errorf("got %+v", d)
	}
}

func TestNobodyIsToldToPowerOffANodeOnAFailedRead(t *testing.T) {
	d := with(pod()).failing(kinds.Lease.One).decide(defaults(), update(node(corev1.ConditionTrue), node(corev1.ConditionTrue, tainted)))
	if step := d.Runbook.Steps[0].Text; d.Outcome != policy.Deny || !strings.HasPrefix(step, "The safe way: try again") {
		t.Errorf("got %s, and %q", d.Outcome, step)
	}
}

func TestKubeSystemIsExemptByDefault(t *testing.T) {
	if d := with(silentNode()).decide(defaults(), force(pod(func(p *corev1.Pod) { p.Namespace = "kube-system" }))); d != nil {
		t.Errorf("got %+v", d)
	}
}

func TestOneRuleInAMildModeDoesNotHideAnother(t *testing.T) {
	config := defaults()
	config.RuleModes = map[policy.Rule]policy.Mode{policy.RuleForceDelete: policy.Audit}
	d := with(silentNode()).decide(config, update(pod(held), pod(unlabelled)))
	if d.Rule != policy.RuleFinalizer || d.Outcome != policy.Deny {
		t.Errorf("got %s by %s, want deny by finalizer", d.Outcome, d.Rule)
	}
}

func TestWhichClaimsASetNames(t *testing.T) {
	deleting := set(func(s *appsv1.StatefulSet) { s.DeletionTimestamp = ago(0) })
	for _, tc := range []struct {
		set   *appsv1.StatefulSet
		claim string
		want  policy.ClaimUsage
	}{
		{set(), "data-pg-0", policy.UsedByMember},
		{set(), "data-pg-1", policy.ScaledAway},
		{set(), "data-pg-00", policy.NoMember},
		{set(), "data-pg--1", policy.NoMember},
		{set(), "data-pg-backup-0", policy.NoMember},
		{set(), "0", policy.NoMember},
		{deleting, "data-pg-0", policy.NoMember},
	} {
		got := defaults().HolderOf(with(tc.set).view(), claim(func(c *corev1.PersistentVolumeClaim) { c.Name = tc.claim }))
		if got.Usage != tc.want {
			t.Errorf("%s: got %v, want %v", tc.claim, got.Usage, tc.want)
		}
	}
}

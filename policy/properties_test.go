package policy_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

type dice struct{ *rand.Rand }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func some[T any](d dice, choices ...T) []T {
	return slices.DeleteFunc(slices.Clone(choices), func(T) bool { return d.IntN(3) > 0 })
}

// situation makes a cluster and a request about it, with no acknowledgement that counts.
func (d dice) situation() (world, policy.Request) {
	n := node(pick(d, corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown), some(d, tainted, shutDown)...)
	p := pod(append(some(d, specZero, unlabelled, instance, held), pick(d,
		func(*corev1.Pod) {}, func(*corev1.Pod) {}, pending, failed, terminating(0, 0), terminating(30, 0), terminating(30, time.Hour)))...)
	if d.IntN(4) == 0 {
		acked(p, pick(d, "kubectl-annotate", "kube-controller-manager"), 2*time.Hour)
	}
	v, s := volume(some(d, retained)...), set(some(d, templateZero, func(s *appsv1.StatefulSet) { s.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 5} })...)
	fence := func() *kinds.PostgresCluster { return postgres(pick(d, "", `["*"]`, `["pg-0"]`, "pg-0")) }

	w := with().hearing(pick(d, machine.Silent, machine.Up))
	for _, object := range []metav1.Object{n, p, v, s, claim(), fence(), lease(pick(d, time.Second, time.Hour))} {
		if d.IntN(5) > 0 {
			w.objects = append(w.objects, object)
		}
	}
	unheld := func(p *corev1.Pod) { p.Finalizers = nil }
	request := pick(d,
		force(p), force(p), remove(p), evict(nil), evict(zero), create(pod(specZero)),
		update(p, edit(p.DeepCopy(), some(d, unheld, unlabelled, failed)...)),
		remove(n), update(n, edit(n.DeepCopy(), tainted)), remove(claim()), remove(v), remove(namespace()),
		update(s, set(templateZero)), update(fence(), fence()))
	return w, by(pick(d, person, person, person, controller, "system:node:n7", "system:serviceaccount:elastic-system:elastic-operator"), request)
}

func (d dice) diskSituation() (world, policy.Request) {
	w, request := pick(d, diskRequests()...).in(pick(d, "", "true", "false"))
	return w, by(pick(d, person, flux, controller), request)
}

// forAll also fails if too few situations are denied for a property to mean anything.
func forAll(t *testing.T, check func(dice, world, policy.Request, *policy.Decision) bool) {
	t.Helper()
	t.Parallel()
	denied := map[policy.Rule]int{}
	for seed := range uint64(7000) {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		w, request := d.situation()
		if seed >= 5000 {
			w, request = d.diskSituation()
		}
		decision := w.decide(defaults(), request)
		if outcome(decision) == policy.Deny {
			denied[decision.Rule]++
		}
		if !check(d, w, request, decision) {
			t.Fatalf("seed %d: %+v", seed, decision)
		}
	}
	for _, rule := range policy.Rules() {
		if denied[rule] < 5 {
			t.Errorf("%s denied only %d situations", rule, denied[rule])
		}
	}
}

func outcome(d *policy.Decision) policy.Outcome {
	if d == nil {
		return policy.Admit
	}
	return d.Outcome
}

// passesUnread takes the two requests that must go on: an ordinary eviction, and automation's delete of an unreachable Node.
func passesUnread(request policy.Request) bool {
	_, evicts := request.Object.(*policyv1.Eviction)
	node, isNode := request.Old.(*corev1.Node)
	return evicts && request.Grace == nil ||
		isNode && request.Object == nil && request.User != person && node.Status.Conditions[0].Status == corev1.ConditionUnknown
}

func TestAnUnknownFactNeverLoosensADenial(t *testing.T) {
	forAll(t, func(d dice, w world, request policy.Request, known *policy.Decision) bool {
		partly := w.failing(some(d, kinds.Facts()...)...).decide(defaults(), request)
		unread := w.failing(kinds.Facts()...).decide(defaults(), request)
		if passesUnread(request) {
			return true
		}
		return outcome(known) != policy.Deny || outcome(partly) == policy.Deny && outcome(unread) == policy.Deny
	})
}

func TestADenialSaysWhatCouldNotBeRead(t *testing.T) {
	forAll(t, func(d dice, w world, request policy.Request, known *policy.Decision) bool {
		partly := w.failing(some(d, kinds.Facts()...)...).decide(defaults(), request)
		return outcome(known) == policy.Deny || outcome(partly) != policy.Deny || strings.Contains(partly.Runbook.String(), "could not read")
	})
}

func TestWarnAndAuditNeverDeny(t *testing.T) {
	forAll(t, func(d dice, w world, request policy.Request, enforced *policy.Decision) bool {
		config := defaults()
		config.Mode, config.ModeFloor = pick(d, policy.WarnOnly, policy.Audit), pick(d, policy.Modes()...)
		mild := w.failing(some(d, kinds.Facts()...)...).decide(config, request)
		if outcome(enforced) == policy.Deny && !passesUnread(request) && (outcome(mild) != policy.WouldDeny || (len(mild.Warnings) > 0) != (config.Mode == policy.WarnOnly)) {
			return false
		}
		return outcome(mild) != policy.Deny
	})
}

func TestTheWitnessNeverLoosens(t *testing.T) {
	forAll(t, func(_ dice, w world, request policy.Request, _ *policy.Decision) bool {
		off := defaults()
		off.Witness = false
		deaf := outcome(w.hearing(machine.Up).decide(off, request))
		return outcome(w.hearing(machine.Silent).decide(defaults(), request)) == deaf &&
			outcome(w.hearing(machine.Up).decide(defaults(), request)) <= deaf
	})
}

func TestEveryDenialShowsTheSafeWayFirst(t *testing.T) {
	forAll(t, func(_ dice, _ world, _ policy.Request, d *policy.Decision) bool {
		return outcome(d) != policy.Deny || strings.HasPrefix(d.Runbook.Steps[0].Text, "The safe way")
	})
}

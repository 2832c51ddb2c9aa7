package policy_test

import (
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

type dice struct{ *rand.Rand }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func some[T any](d dice, choices ...T) []T {
	return slices.DeleteFunc(slices.Clone(choices), func(T) bool { return d.IntN(3) > 0 })
}

// situation makes a cluster and a request about it.
func (d dice) situation() (world, policy.Request) {
	n := node(pick(d, corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown), some(d, tainted, shutDown)...)
	p := pod(append(some(d, specZero, unlabelled, instance, held), pick(d,
		func(*corev1.Pod) {}, func(*corev1.Pod) {}, pending, failed, terminating(0, 0), terminating(30, 0), terminating(30, time.Hour)))...)
	if d.IntN(4) == 0 {
		acked(p, pick(d, "kubectl-annotate", "kube-controller-manager"), 2*time.Hour)
	}
	if d.IntN(6) == 0 {
		acked(n, "kubectl-annotate", pick(d, time.Minute, 30*time.Minute))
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
		update(s, set(templateZero)), update(fence(), fence()), create(fence()), create(set(ackInTemplate)), create(v),
		update(edit(n.DeepCopy(), tainted), n), revival("kubectl"), update(namespace(), protect(namespace())),
		scale(pick[int32](d, 1, 3), pick[int32](d, 0, 1)))
	return w, by(pick(d, person, person, person, controller, "system:node:n7", "system:serviceaccount:elastic-system:elastic-operator"), request)
}

// diskSituation also has acknowledgements, which a failed read must not spread to other disks.
func (d dice) diskSituation() (world, policy.Request) {
	w, request := pick(d, diskRows()...).in(pick(d, "", "true", "false"))
	for i, object := range w.objects {
		if claim, ok := object.(*corev1.PersistentVolumeClaim); ok && d.IntN(4) == 0 {
			w.objects[i] = lossAcked(claim.DeepCopy(), pick(d, time.Minute, 2*time.Hour))
		}
	}
	return w, by(pick(d, person, flux, controller), request)
}

var diskRows = sync.OnceValue(diskRequests)

type situation struct {
	settings policy.Config
	world    world
	request  policy.Request
	decision *policy.Decision
}

// situations are random ones, and the examples.
var situations = sync.OnceValue(func() (all []situation) {
	add := func(w world, request policy.Request) {
		all = append(all, situation{defaults(), w, request, w.decide(defaults(), request)})
	}
	for seed := range uint64(5000) {
		if d := (dice{rand.New(rand.NewPCG(seed, 0))}); seed < 3500 {
			add(d.situation())
		} else {
			add(d.diskSituation())
		}
	}
	zalando := custom("acid.zalan.do/v1", "postgresql")
	add(with(zalando, labelled(claim(), "cluster-name", "pg"), volume()), remove(crd("postgresqls.acid.zalan.do")))
	for _, rule := range append(policy.Rules(), policy.RuleAcknowledgement) {
		for _, e := range examples()[rule] {
			if e.want != policy.WouldDeny {
				add(e.world, e.request)
			}
		}
	}
	return all
})

func TestTheSituationsHaveEveryHazardAndEveryRead(t *testing.T) {
	source, err := os.ReadFile("decision.go")
	testutil.Must(t, err)
	_, hazards, _ := strings.Cut(string(source), "// Reasons that name a hazard.")
	hazards, _, _ = strings.Cut(hazards, ")")
	missing := sets.New[string]()
	for _, match := range regexp.MustCompile(`"(\w+)"`).FindAllStringSubmatch(hazards, -1) {
		missing.Insert(match[1])
	}
	if !missing.Has(string(policy.ReasonForced)) {
		t.Fatal("the hazards were not found in decision.go")
	}
	for _, fact := range kinds.Facts() {
		missing.Insert(string(fact))
	}
	for _, s := range situations() {
		if s.decision != nil {
			missing.Delete(string(s.decision.Hazard))
		}
		_, asked := s.without(nil)
		for _, q := range asked {
			missing.Delete(string(q.Fact()))
		}
	}
	if missing.Len() > 0 {
		t.Errorf("no situation has %v", sets.List(missing))
	}
}

// without decides while these reads fail, and also returns the others that were made.
func (s situation) without(failing []policy.Query) (*policy.Decision, []policy.Query) {
	var mu sync.Mutex
	var asked []policy.Query
	w := s.world
	w.fails = func(q policy.Query) bool {
		if slices.Contains(failing, q) || s.world.fails != nil && s.world.fails(q) {
			return true
		}
		mu.Lock()
		defer mu.Unlock()
		asked = append(asked, q)
		return false
	}
	decision := w.decide(s.settings, s.request)
	mu.Lock()
	defer mu.Unlock()
	return decision, slices.Clone(asked)
}

// forAll also fails if too few situations are denied for a property to mean anything.
func forAll(t *testing.T, check func(dice, world, policy.Request, *policy.Decision) bool) {
	t.Helper()
	t.Parallel()
	denied := map[policy.Rule]int{}
	for i, s := range situations() {
		if outcome(s.decision) == policy.Deny {
			denied[s.decision.Rule]++
		}
		if !check(dice{rand.New(rand.NewPCG(uint64(i), 1))}, s.world, s.request, s.decision) {
			t.Fatalf("situation %d: %+v", i, s.decision)
		}
	}
	for rule := range examples() {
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

// passesUnread takes the requests that must go on: an ordinary eviction, automation's delete of an unreachable Node, and
// an acknowledged force delete, which is refused only on a node that is known to be Ready.
func passesUnread(request policy.Request, known *policy.Decision) bool {
	if known.Rule == policy.RuleForceDelete && known.Acknowledgement.State == policy.AckValid {
		return true
	}
	_, evicts := request.Object.(*policyv1.Eviction)
	node, isNode := request.Old.(*corev1.Node)
	return evicts && request.Grace == nil ||
		isNode && request.Object == nil && request.User != person && node.Status.Conditions[0].Status == corev1.ConditionUnknown
}

// outlastsFailedReads fails any one read, then any other that the decision still makes or now needs, and then all of
// them, as at a deadline. A denial must stand through each.
func (s situation) outlastsFailedReads(t *testing.T) bool {
	if outcome(s.decision) != policy.Deny || passesUnread(s.request, s.decision) {
		return true
	}
	var holds func(failing ...policy.Query) bool
	holds = func(failing ...policy.Query) bool {
		decision, asked := s.without(failing)
		if outcome(decision) != policy.Deny {
			t.Logf("without %v: %s", failing, verdictOf(decision))
			return false
		}
		return len(failing) == 2 || !slices.ContainsFunc(asked, func(q policy.Query) bool { return !holds(append(failing, q)...) })
	}
	return holds() && outcome(s.world.failing(kinds.Facts()...).decide(s.settings, s.request)) == policy.Deny
}

func TestAFailedReadNeverLoosensADenial(t *testing.T) {
	forAll(t, func(_ dice, w world, request policy.Request, known *policy.Decision) bool {
		return situation{defaults(), w, request, known}.outlastsFailedReads(t)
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
		if outcome(enforced) == policy.Deny && !passesUnread(request, enforced) &&
			(outcome(mild) != policy.WouldDeny || (len(mild.Warnings) > 0) != (config.Mode == policy.WarnOnly)) {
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

func TestTheFirstStepNeedsNoRightOutsideTheRequestsNamespace(t *testing.T) {
	forAll(t, func(_ dice, _ world, request policy.Request, d *policy.Decision) bool {
		_, evicts := request.Object.(*policyv1.Eviction)
		// Whoever drains a node, or deletes a storage system's disk, has more than one namespace.
		if outcome(d) != policy.Deny || evicts || d.Hazard == policy.ReasonStorageDeleted ||
			d.Object.Namespace == "" && d.Object.Kind != kinds.Namespace.Name {
			return true
		}
		return !slices.ContainsFunc(runbook.Rights(d.Runbook.Steps[0]), func(r runbook.Right) bool {
			return r.Namespace != d.Namespace && r != kinds.Namespace.Right("get", "", d.Namespace)
		})
	})
}

func TestAWarningSaysNothingUntrueOfARequestThatWasAdmitted(t *testing.T) {
	warning := defaults()
	warning.Mode = policy.WarnOnly
	forAll(t, func(_ dice, w world, request policy.Request, _ *policy.Decision) bool {
		d := w.decide(warning, request)
		if d == nil {
			return true
		}
		now, _, _ := strings.Cut(strings.Join(d.Warnings, "\n"), "It was admitted, since")
		return !strings.Contains(now, "repeat the") && !strings.Contains(now, "The safe way")
	})
}

// Package exposure finds the namespaces whose members' disks are not protected, for scan and doctor alike.
//
// The rules ask about one namespace at a time. This goes by lists of the whole cluster, and keeps no pod.
package exposure

import (
	"context"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/internal/disks"
	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/internal/kinds"
	"atmostone.io/atmostone/internal/plugin/cluster"
	"atmostone.io/atmostone/internal/wording"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/evidence"
	"atmostone.io/atmostone/policy/runbook"
)

// Survey gathers what bears on the disks, in any order.
type Survey struct {
	// Claims are those outside the exempt namespaces that are bound, and are meant to last.
	Claims []*corev1.PersistentVolumeClaim
	// Sets are by namespace.
	Sets map[string][]*appsv1.StatefulSet

	config     policy.Config
	namespaces map[string]*corev1.Namespace
	mounted    map[types.NamespacedName]bool
}

// New returns an empty survey.
func New(config policy.Config) *Survey {
	return &Survey{
		config: config, Sets: map[string][]*appsv1.StatefulSet{},
		namespaces: map[string]*corev1.Namespace{}, mounted: map[types.NamespacedName]bool{},
	}
}

// AddNamespace takes one in.
func (s *Survey) AddNamespace(namespace *corev1.Namespace) {
	s.namespaces[namespace.Name] = kinds.Namespace.Slim(namespace).(*corev1.Namespace)
}

// AddSet takes one in.
func (s *Survey) AddSet(set *appsv1.StatefulSet) {
	s.Sets[set.Namespace] = append(s.Sets[set.Namespace], kinds.Of(set).Slim(set).(*appsv1.StatefulSet))
}

// AddClaim takes one in.
func (s *Survey) AddClaim(claim *corev1.PersistentVolumeClaim) {
	if disks.Live(claim) && !s.config.Exempt(claim.Namespace) {
		s.Claims = append(s.Claims, kinds.Claim.Slim(claim).(*corev1.PersistentVolumeClaim))
	}
}

// AddPod notes the claims that a member mounts.
func (s *Survey) AddPod(pod *corev1.Pod) {
	if s.config.IsMember(pod) {
		for _, claim := range disks.Mounted(&pod.Spec) {
			s.mounted[types.NamespacedName{Namespace: pod.Namespace, Name: claim}] = true
		}
	}
}

// Protected returns the claims that a label protects.
func (s *Survey) Protected() []*corev1.PersistentVolumeClaim {
	return slices.DeleteFunc(slices.Clone(s.Claims), func(claim *corev1.PersistentVolumeClaim) bool {
		return !disks.Protected(claim, s.namespaces[claim.Namespace])
	})
}

// undecided reports whether the label on its namespace would protect the claim, and nobody has said "false" to that.
func (s *Survey) undecided(claim *corev1.PersistentVolumeClaim) bool {
	namespace := s.namespaces[claim.Namespace]
	return namespace != nil && namespace.DeletionTimestamp == nil && !disks.Protected(claim, namespace) &&
		namespace.Labels[disks.ProtectLabel] != "false" && claim.Labels[disks.ProtectLabel] != "false"
}

func (s *Survey) isMembers(claim *corev1.PersistentVolumeClaim) bool {
	return s.mounted[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}] ||
		slices.ContainsFunc(s.Sets[claim.Namespace], func(set *appsv1.StatefulSet) bool { return disks.Names(set, claim.Name) }) ||
		slices.ContainsFunc(claim.OwnerReferences, func(owner metav1.OwnerReference) bool {
			return slices.Contains(s.config.Owners, schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind())
		})
}

// Namespace is one with members' claims whose disks would go with them, and that nothing protects.
type Namespace struct {
	Name   string
	Claims []string
}

// Unprotected reads the volumes that it needs. As in the rules, one that cannot be read is not taken to be retained.
func (s *Survey) Unprotected(ctx context.Context, session *cluster.Session) (found []Namespace) {
	claims := slices.DeleteFunc(slices.Clone(s.Claims), func(claim *corev1.PersistentVolumeClaim) bool {
		return !s.undecided(claim) || !s.isMembers(claim)
	})
	var atRisk []*corev1.PersistentVolumeClaim
	known := facts.New(session.Now())
	evidence.Settle(ctx, session.Source, known, func() { atRisk, _ = disks.AtRisk(known, claims) })

	byNamespace := map[string][]string{}
	for _, claim := range atRisk {
		byNamespace[claim.Namespace] = append(byNamespace[claim.Namespace], claim.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(byNamespace)) {
		found = append(found, Namespace{Name: name, Claims: byNamespace[name]})
	}
	return found
}

// Protect returns the step that protects namespaces. Of many it names the first, and asking again gives the next.
func Protect(namespaces ...string) runbook.Step {
	words := slices.Concat([]string{"label", kinds.Namespace.String()}, namespaces[:min(len(namespaces), wording.MaxNamed)])
	return runbook.Do("To have no disk in a namespace destroyed until somebody says so:",
		runbook.Kubectl("", append(words, disks.ProtectLabel+"=true", "--overwrite")...))
}

package cluster

import (
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"atmostone.io/atmostone/internal/catalog"
	"atmostone.io/atmostone/internal/disks"
	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/internal/kinds"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/evidence"
)

// RefusedClaims finds those of the claims that a controller is being refused. It needs only their metadata and
// their volumeName. The second result says what could not be read.
func (s *Session) RefusedClaims(ctx context.Context, guard Guard, claims []*corev1.PersistentVolumeClaim) (refused []disks.Refused, notChecked []string) {
	if guard.Presence == NotRegistered {
		return nil, nil
	}
	known := facts.New(s.Now())
	var held []*corev1.PersistentVolumeClaim
	evidence.Settle(ctx, s.Source, known, func() {
		held = slices.DeleteFunc(slices.Clone(claims), func(c *corev1.PersistentVolumeClaim) bool { return !isHeld(guard.Config, known, c) })
	})
	owners := s.withOwnersOf(guard.Config.DataOwners, held)
	evidence.Settle(ctx, s.Source, known, func() { refused = groupByDoom(known, owners, held) })
	for i := range refused {
		refused[i].NeedsReason = guard.Config.RequireReason
	}
	return refused, DescribeFailures(known.Failures())
}

const garbageCollector = "system:serviceaccount:kube-system:generic-garbage-collector"

// isHeld reports whether the guard would refuse a controller the claim, if its disk is not retained. The
// rules get no fact but the namespace, since they would read the volumes one by one.
func isHeld(config policy.Config, known *facts.Store, claim *corev1.PersistentVolumeClaim) bool {
	namespace, _ := known.Namespace(claim.Namespace)
	if namespace == nil || !disks.Protected(claim, namespace) {
		return false
	}
	little := facts.New(known.Now())
	little.Learn(facts.Question{Topic: kinds.Namespace.One, Name: namespace.Name}, facts.Found(namespace))
	decision := policy.Decide(config, policy.Request{Operation: admissionv1.Delete, User: garbageCollector, Old: claim}, little)
	return decision != nil && decision.Outcome == policy.Deny
}

func groupByDoom(known *facts.Store, owners []catalog.DataOwner, held []*corev1.PersistentVolumeClaim) (refused []disks.Refused) {
	store := known
	doomOf := func(claim *corev1.PersistentVolumeClaim) (*corev1.Namespace, disks.Doom) {
		namespace, _ := known.Namespace(claim.Namespace)
		return namespace, disks.DoomOf(store, owners, claim, namespace)
	}
	atRisk, _ := disks.AtRisk(store, slices.DeleteFunc(slices.Clone(held), func(claim *corev1.PersistentVolumeClaim) bool {
		_, doom := doomOf(claim)
		return doom == ""
	}))
	for _, claim := range atRisk {
		namespace, doom := doomOf(claim)
		if i := slices.IndexFunc(refused, func(r disks.Refused) bool { return r.Namespace == namespace }); i >= 0 {
			refused[i].Claims = append(refused[i].Claims, claim)
		} else {
			refused = append(refused, disks.Refused{Namespace: namespace, Doom: doom, Claims: []*corev1.PersistentVolumeClaim{claim}})
		}
	}
	return refused
}

// withOwnersOf adds the kinds that own these claims and that nobody listed, as far as the API server serves them.
func (s *Session) withOwnersOf(listed []catalog.DataOwner, claims []*corev1.PersistentVolumeClaim) []catalog.DataOwner {
	owners, asked := slices.Clone(listed), map[schema.GroupVersionKind]bool{}
	for _, claim := range claims {
		for _, ref := range claim.OwnerReferences {
			kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
			if _, ok := disks.DataOwner(listed, ref.APIVersion, ref.Kind); ok || asked[kind] || kind.GroupKind() == kinds.Set.GroupKind() {
				continue
			}
			asked[kind] = true
			served, err := s.Client.Discovery().ServerResourcesForGroupVersion(ref.APIVersion)
			if err != nil {
				continue
			}
			if i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool {
				return r.Kind == ref.Kind && r.Namespaced && !strings.Contains(r.Name, "/")
			}); i >= 0 {
				owners = append(owners, catalog.DataOwner{Resource: schema.GroupResource{Group: kind.Group, Resource: served.APIResources[i].Name}.String(), Kind: ref.Kind})
			}
		}
	}
	return owners
}

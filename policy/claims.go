package policy

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Tie is how a claim belongs to a member.
type Tie int

const (
	// TieUnknown means that a read failed, so the claim may be a member's.
	TieUnknown Tie = iota
	// TieMember means that a member uses the claim, or will when it comes back.
	TieMember
	// TieScaledAway means that a running set has scaled the claim's ordinal away.
	TieScaledAway
	// TieNone means that the claim is no member's.
	TieNone
)

// ClaimHolder is who a claim belongs to.
type ClaimHolder struct {
	Tie Tie
	// Name is the member's, or else the owner's, as "namespace/name".
	Name string
	// Pod is the member that uses the claim, if one exists.
	Pod *corev1.Pod
}

// HolderOf finds the member that a claim belongs to.
func (c Config) HolderOf(facts *Facts, claim *corev1.PersistentVolumeClaim) ClaimHolder {
	return c.claimants(facts, claim.Namespace).holderOf(claim)
}

// claimants are the members and sets of one namespace.
type claimants struct {
	config     *Config
	byClaim    map[string]*corev1.Pod
	sets       []*appsv1.StatefulSet
	incomplete bool
}

func (c Config) claimants(facts *Facts, namespace string) claimants {
	pods, podsErr := list[*corev1.Pod](facts, Question{Topic: TopicPodsWithClaims, Namespace: namespace})
	sets, setsErr := c.setsIn(facts, namespace)
	all := claimants{config: &c, byClaim: map[string]*corev1.Pod{}, sets: sets, incomplete: podsErr != nil || setsErr != nil}
	for _, pod := range pods {
		if c.IsMember(pod) {
			for _, claim := range ClaimsOf(pod) {
				all.byClaim[claim] = pod
			}
		}
	}
	return all
}

func (c claimants) holderOf(claim *corev1.PersistentVolumeClaim) ClaimHolder {
	inNamespace := func(name string) string { return Ref{Namespace: claim.Namespace, Name: name}.String() }
	if pod, ok := c.byClaim[claim.Name]; ok {
		return ClaimHolder{Tie: TieMember, Name: inNamespace(pod.Name), Pod: pod}
	}
	holder := ClaimHolder{Tie: TieNone}
	for _, set := range c.sets {
		if ordinal, ok := claimOrdinal(set, claim.Name); ok && set.DeletionTimestamp == nil {
			holder = ClaimHolder{Tie: TieScaledAway, Name: inNamespace(set.Name + "-" + strconv.Itoa(ordinal))}
			if !scaledAway(set, ordinal) {
				holder.Tie = TieMember
				return holder
			}
		}
	}
	if i := slices.IndexFunc(claim.OwnerReferences, c.config.isMemberKind); i >= 0 && holder.Tie == TieNone {
		return ClaimHolder{Tie: TieMember, Name: inNamespace(claim.OwnerReferences[i].Name)}
	}
	if c.incomplete {
		return ClaimHolder{Tie: TieUnknown}
	}
	return holder
}

// ClaimsOf returns the names of the claims that a pod mounts.
func ClaimsOf(pod *corev1.Pod) []string {
	var claims []string
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			claims = append(claims, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return claims
}

func (c Config) setsIn(facts *Facts, namespace string) ([]*appsv1.StatefulSet, error) {
	sets, err := list[*appsv1.StatefulSet](facts, Question{Topic: TopicSets, Namespace: namespace})
	if !slices.Contains(c.Owners, schema.GroupKind{Group: KruiseGroup, Kind: kindStatefulSet}) {
		return sets, err
	}
	kruise, kruiseErr := list[*appsv1.StatefulSet](facts, Question{Topic: TopicKruiseSets, Namespace: namespace})
	return append(sets, kruise...), errors.Join(err, kruiseErr)
}

// claimOrdinal reads the name that a set gives its claims: TEMPLATE-SET-ORDINAL.
func claimOrdinal(set *appsv1.StatefulSet, claim string) (int, bool) {
	for _, template := range set.Spec.VolumeClaimTemplates {
		suffix, ok := strings.CutPrefix(claim, template.Name+"-"+set.Name+"-")
		if ordinal, err := strconv.Atoi(suffix); ok && err == nil && ordinal >= 0 && strconv.Itoa(ordinal) == suffix {
			return ordinal, true
		}
	}
	return 0, false
}

// scaledAway is false for a set at 0 replicas, which is paused and expects all its data back.
func scaledAway(set *appsv1.StatefulSet, ordinal int) bool {
	first, replicas := 0, 1
	if set.Spec.Ordinals != nil {
		first = int(set.Spec.Ordinals.Start)
	}
	if set.Spec.Replicas != nil {
		replicas = int(*set.Spec.Replicas)
	}
	return replicas > 0 && (ordinal < first || ordinal >= first+replicas)
}

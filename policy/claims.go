package policy

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/internal/catalog"
	"atmostone.io/atmostone/internal/disks"
	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/internal/kinds"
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
func (c Config) HolderOf(known *facts.Store, claim *corev1.PersistentVolumeClaim) ClaimHolder {
	holder := c.claimants(known, claim.Namespace).holderOf(claim)
	if _, name, _ := strings.Cut(holder.Name, "/"); holder.Tie == TieMember && holder.Pod == nil {
		if pod, _ := known.Pod(claim.Namespace, name); pod != nil && slices.Contains(disks.Mounted(&pod.Spec), claim.Name) {
			holder.Pod = pod
		}
	}
	return holder
}

// claimants are the sets and members of one namespace.
type claimants struct {
	config  *Config
	sets    []*appsv1.StatefulSet
	setsErr error
	// members lists the pods when a claim first needs them, and returns them by claim.
	members func() (map[string]*corev1.Pod, error)
}

func (c Config) claimants(known *facts.Store, namespace string) claimants {
	sets, err := c.setsIn(known, namespace)
	return claimants{config: &c, sets: sets, setsErr: err, members: sync.OnceValues(func() (map[string]*corev1.Pod, error) {
		byClaim := map[string]*corev1.Pod{}
		var errs []error
		for _, selector := range catalog.MemberSelectors(c.Markers, c.Owners) {
			pods, err := facts.List[*corev1.Pod](known, facts.Question{Topic: kinds.Pod.All, Namespace: namespace, Selector: selector})
			errs = append(errs, err)
			for _, pod := range slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !c.IsMember(pod) }) {
				for _, claim := range disks.Mounted(&pod.Spec) {
					byClaim[claim] = pod
				}
			}
		}
		return byClaim, errors.Join(errs...)
	})}
}

// holderOf asks the sets first, and the pods only if they leave it open.
func (c claimants) holderOf(claim *corev1.PersistentVolumeClaim) ClaimHolder {
	inNamespace := func(name string) string { return kinds.Ref{Namespace: claim.Namespace, Name: name}.String() }
	holder := ClaimHolder{Tie: TieNone}
	for _, set := range c.sets {
		wanted := disks.RangeOf(set)
		switch ordinal, named := disks.Ordinal(set, claim.Name); {
		case set.DeletionTimestamp != nil:
		case named && wanted.End > wanted.First && !wanted.Has(ordinal): // A set at 0 replicas is paused, and expects all its data back.
			holder = ClaimHolder{Tie: TieScaledAway, Name: inNamespace(set.Name + "-" + strconv.Itoa(ordinal))}
		case named:
			return ClaimHolder{Tie: TieMember, Name: inNamespace(set.Name + "-" + strconv.Itoa(ordinal))}
		case disks.Names(set, claim.Name):
			return ClaimHolder{Tie: TieMember, Name: inNamespace(set.Name + "-" + strconv.Itoa(wanted.First))}
		}
	}
	err := c.setsErr
	if err == nil {
		var members map[string]*corev1.Pod
		if members, err = c.members(); members[claim.Name] != nil {
			return ClaimHolder{Tie: TieMember, Name: inNamespace(members[claim.Name].Name), Pod: members[claim.Name]}
		}
	}
	if i := slices.IndexFunc(claim.OwnerReferences, c.config.isMemberKind); i >= 0 && holder.Tie == TieNone {
		return ClaimHolder{Tie: TieMember, Name: inNamespace(claim.OwnerReferences[i].Name)}
	}
	if err != nil {
		return ClaimHolder{Tie: TieUnknown}
	}
	return holder
}

func (c Config) setsIn(known *facts.Store, namespace string) ([]*appsv1.StatefulSet, error) {
	sets, err := facts.All[*appsv1.StatefulSet](known, kinds.Set, namespace)
	if !slices.Contains(c.Owners, kinds.KruiseSet.GroupKind()) {
		return sets, err
	}
	kruise, kruiseErr := facts.All[*appsv1.StatefulSet](known, kinds.KruiseSet, namespace)
	return append(sets, kruise...), errors.Join(err, kruiseErr)
}

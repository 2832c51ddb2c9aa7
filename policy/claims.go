package policy

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/internal/catalog"
	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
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

func (h ClaimHolder) whose() string {
	if h.Tie == TieUnknown {
		return "what may be a StatefulSet pod's data"
	}
	return "the data of " + h.Name
}

// HolderOf finds the member that a claim belongs to.
func (c Config) HolderOf(known *facts.Store, claim *corev1.PersistentVolumeClaim) ClaimHolder {
	holder := c.holderOf(known, claim)
	if _, name, _ := strings.Cut(holder.Name, "/"); holder.Tie == TieMember && holder.Pod == nil {
		if pod, _ := known.Pod(claim.Namespace, name); pod != nil && slices.Contains(disks.Mounted(&pod.Spec), claim.Name) {
			holder.Pod = pod
		}
	}
	return holder
}

// memberMounting lists only the pods that can be members.
func (c Config) memberMounting(known *facts.Store, claim *corev1.PersistentVolumeClaim) (member *corev1.Pod, err error) {
	for _, selector := range catalog.MemberSelectors(c.Markers, c.Owners) {
		pods, unread := facts.List[*corev1.Pod](known, facts.Question{Topic: kinds.Pod.All, Namespace: claim.Namespace, Selector: selector})
		err = errors.Join(err, unread)
		for _, pod := range pods {
			if c.IsMember(pod) && slices.Contains(disks.Mounted(&pod.Spec), claim.Name) {
				member = pod
			}
		}
	}
	return member, err
}

// holderOf asks the sets first, and the pods only if they leave it open.
func (c Config) holderOf(known *facts.Store, claim *corev1.PersistentVolumeClaim) ClaimHolder {
	sets, err := c.setsIn(known, claim.Namespace)
	inNamespace := func(name string) string { return kinds.Ref{Namespace: claim.Namespace, Name: name}.String() }
	holder := ClaimHolder{Tie: TieNone}
	for _, set := range sets {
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
	if err == nil {
		var member *corev1.Pod
		if member, err = c.memberMounting(known, claim); member != nil {
			return ClaimHolder{Tie: TieMember, Name: inNamespace(member.Name), Pod: member}
		}
	}
	if i := slices.IndexFunc(claim.OwnerReferences, c.isMemberKind); i >= 0 && holder.Tie == TieNone {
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

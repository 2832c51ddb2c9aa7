package policy

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

// ClaimUsage is how a claim belongs to a member.
type ClaimUsage int

const (
	// UsageUnknown means that a read failed, so the claim may be a member's.
	UsageUnknown ClaimUsage = iota
	// UsedByMember means that a member uses the claim, or will when it comes back.
	UsedByMember
	// ScaledAway means that a running set has scaled the claim's ordinal away.
	ScaledAway
	// NoMember means that the claim is no member's.
	NoMember
)

// ClaimHolder is who a claim belongs to.
type ClaimHolder struct {
	Usage ClaimUsage
	// Name is the member's, or else the owner's, as "namespace/name".
	Name string
	// Pod is the member that uses the claim, if one exists.
	Pod *corev1.Pod
}

func (h ClaimHolder) whose() string {
	if h.Usage == UsageUnknown {
		return "what may be a StatefulSet pod's data"
	}
	return "the data of " + h.Name
}

// HolderOf finds the member that a claim belongs to.
func (c Config) HolderOf(view *View, claim *corev1.PersistentVolumeClaim) ClaimHolder {
	holder := c.holderOf(view, claim)
	if _, name, _ := strings.Cut(holder.Name, "/"); holder.Usage == UsedByMember && holder.Pod == nil {
		if pod, _ := view.Pod(claim.Namespace, name); pod != nil && slices.Contains(disks.Mounted(&pod.Spec), claim.Name) {
			holder.Pod = pod
		}
	}
	return holder
}

// memberMounting lists only the pods that can be members.
func (c Config) memberMounting(view *View, claim *corev1.PersistentVolumeClaim) (member *corev1.Pod, err error) {
	var queries []Query
	for _, selector := range c.memberSelectors() {
		q := Query{Kind: kinds.Pod, Namespace: claim.Namespace, Selector: selector}
		queries = append(queries, q)
		view.prefetch(q)
	}
	for _, q := range queries {
		pods, unread := List[*corev1.Pod](view, q)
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
func (c Config) holderOf(view *View, claim *corev1.PersistentVolumeClaim) ClaimHolder {
	sets, err := c.setsIn(view, claim.Namespace)
	inNamespace := func(name string) string { return kinds.Ref{Namespace: claim.Namespace, Name: name}.String() }
	holder := ClaimHolder{Usage: NoMember}
	for _, set := range sets {
		wanted := disks.RangeOf(set)
		switch ordinal, named := disks.Ordinal(set, claim.Name); {
		case set.DeletionTimestamp != nil:
		case named && wanted.End > wanted.First && !wanted.Has(ordinal): // A set at 0 replicas is paused, and expects all its data back.
			holder = ClaimHolder{Usage: ScaledAway, Name: inNamespace(set.Name + "-" + strconv.Itoa(ordinal))}
		case named:
			return ClaimHolder{Usage: UsedByMember, Name: inNamespace(set.Name + "-" + strconv.Itoa(ordinal))}
		case disks.Names(set, claim.Name):
			return ClaimHolder{Usage: UsedByMember, Name: inNamespace(set.Name + "-" + strconv.Itoa(wanted.First))}
		}
	}
	if err == nil {
		var member *corev1.Pod
		if member, err = c.memberMounting(view, claim); member != nil {
			return ClaimHolder{Usage: UsedByMember, Name: inNamespace(member.Name), Pod: member}
		}
	}
	if i := slices.IndexFunc(claim.OwnerReferences, c.isMemberKind); i >= 0 && holder.Usage == NoMember {
		return ClaimHolder{Usage: UsedByMember, Name: inNamespace(claim.OwnerReferences[i].Name)}
	}
	if err != nil {
		return ClaimHolder{Usage: UsageUnknown}
	}
	return holder
}

func (c Config) setsIn(view *View, namespace string) ([]*appsv1.StatefulSet, error) {
	if !slices.Contains(c.Owners, kinds.KruiseSet.GroupKind()) {
		return All[*appsv1.StatefulSet](view, kinds.Set, namespace)
	}
	view.prefetch(Query{Kind: kinds.KruiseSet, Namespace: namespace})
	sets, err := All[*appsv1.StatefulSet](view, kinds.Set, namespace)
	kruise, kruiseErr := All[*appsv1.StatefulSet](view, kinds.KruiseSet, namespace)
	return append(sets, kruise...), errors.Join(err, kruiseErr)
}

// maxGets is how many volumes are read one by one. For more, one list of all is cheaper.
const maxGets = 32

// AtRisk returns the disks that Kubernetes would delete with these claims. One whose volume cannot be read is among them.
func AtRisk(view *View, claims []*corev1.PersistentVolumeClaim) (atRisk []disks.Disk) {
	claims = slices.DeleteFunc(slices.Clone(claims), func(c *corev1.PersistentVolumeClaim) bool { return !disks.Live(c) })
	read := fromList[*corev1.PersistentVolume](view, kinds.Volume)
	if len(claims) <= maxGets {
		read = view.Volume
		for _, claim := range claims {
			view.Prefetch(kinds.Volume, "", claim.Spec.VolumeName)
		}
	}
	for _, claim := range claims {
		if volume, err := read(claim.Spec.VolumeName); err != nil || disks.Paired(claim, volume) && !disks.Retained(volume) {
			atRisk = append(atRisk, disks.Disk{Claim: claim, Volume: volume})
		}
	}
	return atRisk
}

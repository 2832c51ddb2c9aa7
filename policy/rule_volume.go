package policy

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/disks"
	"atmostone.io/atmostone/internal/kinds"
	"atmostone.io/atmostone/internal/risk"
	"atmostone.io/atmostone/internal/wording"
)

// The rule volume guards disks. This file has the delete of a claim, through which every disk goes,
// whatever started it. The files beside it have the requests that start it (cascade), those on volumes and
// attachments (edit), and the labels.

func observeVolume(in *inquiry) finding {
	if object, ok := deleted[metav1.Object](in.request); ok && object.GetDeletionTimestamp() != nil {
		return nil
	}
	switch object := in.request.subject().(type) {
	case *corev1.PersistentVolumeClaim:
		if in.request.Operation == admissionv1.Delete {
			return in.observeClaimDelete(object)
		}
		return in.observeLabels()
	case *corev1.Namespace:
		if in.request.Operation == admissionv1.Delete {
			return in.observeNamespaceDelete(object)
		}
		return in.observeLabels()
	case *corev1.PersistentVolume:
		return in.observeVolumeEdit(object)
	case *storagev1.VolumeAttachment:
		return in.observeDetach(object)
	default:
		return in.observeOwner(object)
	}
}

type claimSituation struct {
	caller Caller
	// protected means that it is protected, and at risk.
	protected bool
	// routine means that a trusted operator deletes it while its owner or its set lives on.
	routine  bool
	retained bool
	tie      Tie
	// refusedBefore means that a person was refused it a short while ago.
	refusedBefore bool
}

func (s claimSituation) table() verdict {
	switch {
	case s.protected && s.routine:
		return admit(ReasonProtectedDisk).because(ReasonTrusted)
	case s.protected && s.caller == Automation:
		return verdict{hazard: ReasonProtectedDisk, plain: Deny, acknowledged: Admit}
	case s.protected:
		return denyUnlessAcknowledged(ReasonProtectedDisk)
	case s.caller == Automation:
		return admit(ReasonDiskDeleted).because(ReasonAutomation)
	case s.refusedBefore && !s.retained && (s.tie == TieNone || s.tie == TieScaledAway): // The first try took its set away.
		return denyUnlessAcknowledged(ReasonRefusalStands)
	default:
		return memberDiskDeleted(s.tie, s.retained)
	}
}

// memberDiskDeleted is the verdict on a person's delete of an unprotected claim, or of its volume. Claim
// protection does not stop that: it ignores a pod that has no node.
func memberDiskDeleted(tie Tie, retained bool) verdict {
	switch {
	case tie == TieNone:
		return verdict{}
	case retained:
		return warn(ReasonDiskRetained)
	case tie == TieScaledAway:
		return warn(ReasonScaledAway)
	default:
		return denyUnlessAcknowledged(ReasonDiskDeleted)
	}
}

type claimFinding struct {
	claimSituation
	diskHazard
}

// diskHazard is that of a request about one disk.
type diskHazard struct {
	hazard
	holder ClaimHolder
	volume *corev1.PersistentVolume
}

func (in *inquiry) observeClaimDelete(claim *corev1.PersistentVolumeClaim) finding {
	store, lasting := in.facts, disks.Lasting(claim)
	if claim.Spec.VolumeName == "" || in.caller == Automation && !lasting {
		return nil
	}
	namespace, _ := in.facts.Namespace(claim.Namespace)
	f := claimFinding{claimSituation: claimSituation{caller: in.caller, protected: lasting && disks.Protected(claim, namespace)}}
	if namespace == nil && lasting && !f.protected && !store.Provisional() {
		// A refused controller tries for ever, and must not get through on one failed read, or once the namespace is finalized.
		f.protected = claim.Labels[disks.ProtectLabel] != "false" && store.Refusal(claim.UID).Protected
	}
	f.object, f.ack = claim, in.storedOnClaim(claim, namespace)
	if in.caller == Automation && !f.protected {
		return f
	}
	var err error
	if f.volume, err = in.facts.Volume(claim.Spec.VolumeName); err != nil {
		// With no reclaim policy, the stand-in is judged as a disk that would be deleted.
		f.volume = &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName}}
	}
	if f.volume == nil {
		return nil
	}
	f.retained = disks.Retained(f.volume)
	if f.protected = f.protected && !f.retained; f.protected {
		f.routine = (namespace == nil || namespace.DeletionTimestamp == nil) && in.operatorAtWork(claim)
	}
	if in.caller == Person {
		f.holder, f.peopleOnly = in.config.HolderOf(in.facts, claim), !f.protected
		if f.tie = f.holder.Tie; lasting && (f.tie == TieNone || f.tie == TieScaledAway) {
			f.refusedBefore = store.Now().Sub(store.Refusal(claim.UID).ToPerson) <= in.config.AcknowledgementTTL
		}
	}
	return f
}

// operatorAtWork reports whether the user is trusted with claims, and something that the claim belongs to lives on.
func (in *inquiry) operatorAtWork(claim *corev1.PersistentVolumeClaim) bool {
	if user := in.request.User; !slices.Contains(in.config.ClaimOperators, user) || in.config.ActsForPeople(user) {
		return false
	}
	for _, ref := range claim.OwnerReferences {
		owner, _, _ := disks.ReadOwner(in.facts, in.config.DataOwners, claim.Namespace, ref)
		if owner != nil && owner.GetDeletionTimestamp() == nil {
			return true
		}
	}
	sets, _ := in.config.setsIn(in.facts, claim.Namespace)
	return slices.ContainsFunc(sets, func(set *appsv1.StatefulSet) bool {
		return set.DeletionTimestamp == nil && disks.Names(set, claim.Name)
	})
}

func (f claimFinding) describe(in *inquiry, v verdict) (m message) {
	if f.caller == Automation && !f.protected {
		m.add(fmt.Sprintf("Deleting pvc %s lets go of the volume %s.", kinds.RefTo(f.object), f.object.(*corev1.PersistentVolumeClaim).Spec.VolumeName))
		return m
	}
	m = f.describeDelete(in, v)
	if namespace, err := in.facts.Namespace(f.object.GetNamespace()); namespace == nil && err == nil && f.protected {
		m.add("Its namespace is gone, so the claim can be annotated only once that has been created again.")
	}
	if f.caller == Automation && !f.routine && f.ack.State != risk.Valid {
		m.add("A controller tries again and again, and gets through if the guard fails open.")
	}
	return m
}

// describeDelete takes the delete of a claim, or of the volume that is bound to it.
func (h diskHazard) describeDelete(in *inquiry, v verdict) (m message) {
	ref, disk := kinds.RefTo(h.object), wording.Disk(h.volume)
	deleting := fmt.Sprintf("Deleting %s %s", ref.Resource(), ref)
	switch v.hazard {
	case ReasonDiskRetained:
		m.add(fmt.Sprintf("%s lets go of %s. The disk %s is retained.", deleting, h.whose(), disk))
	case ReasonScaledAway:
		m.add(fmt.Sprintf("%s destroys %s, which its set has scaled away.", deleting, h.whose()))
	case ReasonProtectedDisk:
		m.add(fmt.Sprintf("%s destroys the disk %s, which the label %s protects.", deleting, disk, disks.ProtectLabel))
	case ReasonRefusalStands:
		m.add(fmt.Sprintf("%s destroys the disk %s. This delete was refused a short while ago, and that refusal stands.", deleting, disk))
	default:
		m.add(fmt.Sprintf("%s could destroy %s for good: the disk %s goes with it.", deleting, h.whose(), disk))
	}
	retain := "The safe way: keep the disk, then repeat the delete:"
	if h.holder.Pod != nil && v.plain == Deny {
		if zone, ok := wording.ZoneConflict(in.facts, h.holder.Pod, h.volume); ok {
			m.add(zone.Facts...)
			m.safeWay, retain = zone.Steps, "To start the pod afresh elsewhere and keep the old disk, then repeat the delete:"
		}
	}
	m.advise(retain, wording.RetainCommand(h.volume))
	return m
}

func (h diskHazard) whose() string {
	if h.holder.Tie == TieUnknown {
		return "what may be a member's data"
	}
	return "the data of " + h.holder.Name
}

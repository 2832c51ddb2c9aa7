package policy

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/disks"
	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/internal/kinds"
	"atmostone.io/atmostone/internal/machine"
	"atmostone.io/atmostone/internal/risk"
	"atmostone.io/atmostone/internal/wording"
)

// This part of the rule volume judges what a person does to a volume or an attachment.

type editSituation struct {
	// way is ReasonDiskDeleted for the delete of a bound volume, or else what the request does.
	way                 Reason
	protected, retained bool
	tie                 Tie
}

func (s editSituation) table() verdict {
	switch {
	case s.protected && s.way == ReasonDiskDeleted:
		return denyUnlessAcknowledged(ReasonProtectedDisk)
	case s.protected:
		return denyUnlessAcknowledged(s.way)
	case s.way == ReasonDiskDeleted:
		return memberDiskDeleted(s.tie, s.retained)
	case s.way == ReasonReleasedDiskDeleted:
		return warn(s.way)
	case s.tie == TieNone:
		return verdict{}
	case s.way == ReasonClaimRefChanged:
		return denyUnlessAcknowledged(s.way)
	default:
		return warn(s.way)
	}
}

type editFinding struct {
	editSituation
	diskHazard
}

func (in *inquiry) observeVolumeEdit(volume *corev1.PersistentVolume) finding {
	bound, phase := volume.Spec.ClaimRef, volume.Status.Phase
	if in.caller != Person || bound == nil || in.request.Old == nil {
		return nil
	}
	f := editFinding{diskHazard: diskHazard{hazard: in.risking(risk.DataLoss, volume), volume: volume}}
	f.peopleOnly, f.retained = true, disks.Retained(volume)
	switch next, updates := in.request.Object.(*corev1.PersistentVolume); {
	case !updates:
		f.way = ReasonDiskDeleted
	case phase == corev1.VolumeBound && !sameClaim(bound, next.Spec.ClaimRef):
		f.way = ReasonClaimRefChanged
	case f.retained && !disks.Retained(next) && phase != corev1.VolumeAvailable && phase != corev1.VolumePending:
		return in.observeRetainUndone(f)
	default:
		return nil
	}
	if !in.observeClaimOf(&f) {
		return nil
	}
	return f
}

// observeRetainUndone finds a change to Delete after which no further request stands between the disk and its end.
func (in *inquiry) observeRetainUndone(f editFinding) finding {
	bound := f.volume.Spec.ClaimRef
	namespace, _ := in.facts.Namespace(bound.Namespace)
	f.way, f.protected = ReasonReleasedDiskDeleted, disks.Protects(namespace)
	if f.volume.Status.Phase != corev1.VolumeBound {
		return f
	}
	switch claim, err := in.facts.Claim(bound.Namespace, bound.Name); {
	case claim != nil && claim.Spec.VolumeName == f.volume.Name && claim.DeletionTimestamp == nil, err != nil && !f.protected:
		return nil
	case claim != nil && claim.Spec.VolumeName == f.volume.Name:
		f.protected = disks.Protected(claim, namespace)
	}
	return f
}

// sameClaim allows for a manifest that leaves out the UID, which binds the volume to the same claim again.
func sameClaim(old, next *corev1.ObjectReference) bool {
	return next != nil && next.Namespace == old.Namespace && next.Name == old.Name && (next.UID == "" || next.UID == old.UID)
}

// observeClaimOf finds out whose the volume is. It returns false if no claim is bound to it.
func (in *inquiry) observeClaimOf(f *editFinding) (bound bool) {
	ref := f.volume.Spec.ClaimRef
	namespace, _ := in.facts.Namespace(ref.Namespace)
	claim, err := in.facts.Claim(ref.Namespace, ref.Name)
	if err != nil {
		f.tie, f.protected = TieUnknown, disks.Protects(namespace)
		return true
	}
	// A released volume still names its old claim, and a new claim may have taken that name.
	if claim == nil || claim.Spec.VolumeName != f.volume.Name {
		return false
	}
	f.holder = in.config.HolderOf(in.facts, claim)
	f.tie, f.protected = f.holder.Tie, disks.Protected(claim, namespace)
	return true
}

// observeDetach finds the delete of an attachment, or the removal of its finalizer, under a pod that may be running.
func (in *inquiry) observeDetach(attachment *storagev1.VolumeAttachment) finding {
	old, next, updates := updated[metav1.Object](in.request)
	name := attachment.Spec.Source.PersistentVolumeName
	if in.caller != Person || name == nil || in.request.Old == nil || updates && len(removedFinalizers(old, next)) == 0 {
		return nil
	}
	node := in.observeMachine(attachment.Spec.NodeName, false)
	volume, _ := in.facts.Volume(*name)
	if node.State.Stopped() || volume == nil || volume.Spec.ClaimRef == nil || in.config.Exempt(volume.Spec.ClaimRef.Namespace) {
		return nil
	}
	f := editFinding{diskHazard: diskHazard{hazard: in.risking(risk.TwoWriters, attachment), volume: volume}}
	f.way, f.peopleOnly, f.machine, f.home = ReasonDetached, true, &node, volume.Spec.ClaimRef.Namespace
	claim, bound := volume.Spec.ClaimRef.Name, in.observeClaimOf(&f)
	pods, err := facts.List[*corev1.Pod](in.facts, facts.Question{Topic: kinds.Pod.OnNode, Name: node.Name})
	if !bound || err == nil && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		return pod.Namespace == f.home && MayBeRunning(pod) && slices.Contains(disks.Mounted(&pod.Spec), claim)
	}) {
		return nil
	}
	return f
}

func (f editFinding) describe(in *inquiry, v verdict) (m message) {
	disk, bound := wording.Disk(f.volume), f.volume.Spec.ClaimRef
	claim := kinds.Claim.Ref(bound.Namespace, bound.Name)
	switch {
	case f.way == ReasonDetached:
		m.add(fmt.Sprintf("A pod that uses the disk %s may still be running on %s, which %s.", disk, f.machine.Name, f.machine.Describe(in.facts.Now())),
			"Without its attachment, the disk can be pulled from under that pod, or given to a second writer.")
		if f.machine.State == machine.Ready {
			m.advise("The safe way: stop the pod that uses the claim. Kubernetes then detaches the disk by itself:", claim.Kubectl("describe"))
		} else {
			m.safeWay = append(m.safeWay, f.machine.FenceStep())
		}
	case f.way == ReasonReleasedDiskDeleted:
		if f.volume.Status.Phase == corev1.VolumeBound {
			m.add(fmt.Sprintf("If pvc %s is being deleted, changing the reclaim policy destroys the disk %s as soon as that claim has gone.", claim, disk))
		} else {
			m.add(fmt.Sprintf("Changing the reclaim policy of a Released volume destroys the disk %s at once. It held the claim %s.", disk, claim))
		}
		m.advise("The safe way: leave it retained until you know that its data is not needed:", kinds.RefTo(f.volume).Kubectl("describe"))
	case f.way == ReasonClaimRefChanged:
		m.add(fmt.Sprintf("The disk %s is bound to pvc %s. Changing its claimRef can give it a second writer, or delete it under the first.", disk, claim))
		m.advise("The safe way: stop its pod, retain the volume, and delete the claim. Once the volume is Released, its claimRef may be changed:",
			claim.Kubectl("describe"))
	case f.protected:
		m.add(fmt.Sprintf("Deleting pv %s cannot be undone, and takes the disk %s from pvc %s, which the label %s protects.",
			f.volume.Name, disk, claim, disks.ProtectLabel))
		m.advise("The safe way: retain the volume, and delete its claim first. See what uses that:", claim.Kubectl("describe"))
	default:
		return f.describeDelete(in, v)
	}
	return m
}

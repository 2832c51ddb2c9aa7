package policy

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

// This part of the rule volume judges the requests about a volume that is not in the trash, or about an attachment.

type editSituation struct {
	// way is ReasonDiskDeleted for the delete of a bound volume, or else what the request does.
	way       Reason
	caller    Caller
	creates   bool
	protected bool
	usage     ClaimUsage
	// cleansUp means that a storage system deletes the volume of a disk that it has destroyed. A refusal would only wedge it.
	cleansUp bool
}

func (s editSituation) table() verdict {
	switch {
	case s.creates: // There is no object to acknowledge on, and the manifest is easily put right.
		return deny(s.way)
	case s.way == ReasonClaimRefBroken: // No claim is deleted, so the trash would not get the disk.
		return denyAnyone(s.way, s.caller)
	case s.way == ReasonDiskDeleted && s.protected && !s.cleansUp:
		return denyAnyone(ReasonProtectedDisk, s.caller)
	case s.caller == Automation:
		return admit(s.way).because(ReasonAutomation)
	case s.way == ReasonDiskDeleted, s.way == ReasonReleasedDiskDeleted, s.protected, s.usage != NoMember:
		return denyUnlessAcknowledged(s.way)
	default:
		return verdict{}
	}
}

type editFinding struct {
	editSituation
	hazard
	volume *corev1.PersistentVolume
	// member is the pod that uses the volume, if it was looked for.
	member *corev1.Pod
}

func (in *inquiry) observeVolumeEdit(volume *corev1.PersistentVolume) finding {
	bound, phase := volume.Spec.ClaimRef, volume.Status.Phase
	if bound == nil {
		return nil
	}
	if in.request.Old == nil {
		return in.observeVolumeCreate(volume)
	}
	f := editFinding{
		editSituation: editSituation{caller: in.caller, usage: NoMember}, hazard: in.newHazard(DataLoss, volume), volume: volume,
	}
	released := phase == corev1.VolumeReleased || phase == corev1.VolumeFailed
	switch next, updates := in.request.Object.(*corev1.PersistentVolume); {
	case !updates && (in.caller == Person || phase == corev1.VolumeBound):
		f.way, f.cleansUp = ReasonDiskDeleted, slices.Contains(in.config.ClaimOperators, in.request.User) &&
			slices.ContainsFunc(in.config.Storage, func(system disks.Storage) bool { return system.Handle(volume) != "" })
	case !updates:
		return nil
	case phase == corev1.VolumeBound && !sameClaim(bound, next.Spec.ClaimRef):
		if f.way = ReasonClaimRefChanged; in.losesClaim(next) {
			f.way = ReasonClaimRefBroken
		}
	case disks.Retained(volume) && !disks.Retained(next) && (released || phase == corev1.VolumeBound && in.caller == Person):
		f.way = ReasonReleasedDiskDeleted
	default:
		return nil
	}

	claim, err := in.view.Claim(bound.Namespace, bound.Name)
	switch paired := disks.Paired(claim, volume); {
	case f.way != ReasonReleasedDiskDeleted && !paired && err == nil:
		return nil
	case f.way == ReasonReleasedDiskDeleted && paired && (disks.Live(claim) || in.config.Retention().On()):
		return nil // The disk would go only with its claim, or would go to the trash.
	}
	return in.withClaim(f, claim, err)
}

// observeVolumeCreate finds a saved manifest that still has the UID of a claim which is gone. A provisioner's volume is new.
func (in *inquiry) observeVolumeCreate(volume *corev1.PersistentVolume) finding {
	if in.caller != Person && !in.config.isDeployTool(in.request.User, &corev1.PersistentVolumeClaim{}) || !in.losesClaim(volume) {
		return nil
	}
	situation := editSituation{way: ReasonClaimRefBroken, caller: in.caller, creates: true}
	return in.withClaim(editFinding{editSituation: situation, hazard: hazard{object: volume}, volume: volume}, nil, nil)
}

// withClaim adds how much the volume's disk matters, and to whom. It returns nil for a disposable one.
func (in *inquiry) withClaim(f editFinding, claim *corev1.PersistentVolumeClaim, unread error) finding {
	level := disks.Protected
	switch ref := f.volume.Spec.ClaimRef; {
	case unread != nil:
		f.usage = UsageUnknown
	case !disks.Paired(claim, f.volume):
		level = in.level(&corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace},
			Spec:       corev1.PersistentVolumeClaimSpec{StorageClassName: &f.volume.Spec.StorageClassName},
		})
	default:
		level = in.level(claim)
		needsUsage := level == disks.Ordinary && (f.way == ReasonClaimRefChanged || f.way == ReasonDetached)
		mayBeInWrongZone := level != disks.Disposable && f.way == ReasonDiskDeleted && f.volume.Spec.NodeAffinity != nil
		if f.caller == Person && (needsUsage || mayBeInWrongZone) {
			holder := in.config.HolderOf(in.view, claim)
			f.usage, f.member = holder.Usage, holder.Pod
		}
	}
	if level == disks.Disposable {
		return nil
	}
	f.protected = level == disks.Protected
	asAutomation := f.editSituation
	asAutomation.caller = Automation
	f.peopleOnly = asAutomation.table().plain != Deny
	return f
}

// sameClaim needs the UID too. Without it, Kubernetes takes the claim for Lost.
func sameClaim(old, next *corev1.ObjectReference) bool {
	return next != nil && next.Namespace == old.Namespace && next.Name == old.Name && next.UID == old.UID
}

// losesClaim reports whether Kubernetes would take the volume's claim for deleted, and so destroy the disk.
// A populator hands a volume to a claim that exists, and is waiting for it.
func (in *inquiry) losesClaim(volume *corev1.PersistentVolume) bool {
	ref := volume.Spec.ClaimRef
	if ref == nil || ref.UID == "" || disks.Retained(volume) {
		return false
	}
	claim, _ := in.view.Claim(ref.Namespace, ref.Name)
	return claim == nil || claim.UID != ref.UID || claim.Spec.VolumeName != "" && claim.Spec.VolumeName != volume.Name
}

// observeDetach finds the delete of an attachment, or the removal of its finalizer, under a pod that may be running.
func (in *inquiry) observeDetach(attachment *storagev1.VolumeAttachment) finding {
	old, next, updates := updated[metav1.Object](in.request)
	name := attachment.Spec.Source.PersistentVolumeName
	if in.caller != Person || name == nil || in.request.Old == nil || updates && len(removedFinalizers(old, next)) == 0 {
		return nil
	}
	in.view.Prefetch(kinds.Volume, "", *name)
	node := in.observeMachine(attachment.Spec.NodeName, false)
	volume, err := in.view.Volume(*name)
	f := editFinding{
		editSituation: editSituation{way: ReasonDetached, caller: in.caller, usage: NoMember},
		hazard:        in.newHazard(TwoWriters, attachment), volume: volume,
	}
	f.machine = &node
	switch {
	case node.State.Stopped():
		return nil
	case err != nil:
		f.volume = &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: *name}}
		return in.withClaim(f, nil, err)
	case volume == nil || volume.Spec.ClaimRef == nil || in.config.Exempt(volume.Spec.ClaimRef.Namespace):
		return nil
	}
	ref := volume.Spec.ClaimRef
	f.home = ref.Namespace
	in.view.Prefetch(kinds.Namespace, "", ref.Namespace)
	claim, err := in.view.Claim(ref.Namespace, ref.Name)
	pods, podsErr := List[*corev1.Pod](in.view, Query{Kind: kinds.Pod, Node: node.Name})
	if err == nil && !disks.Paired(claim, volume) || podsErr == nil && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		return pod.Namespace == ref.Namespace && MayBeRunning(pod) && slices.Contains(disks.Mounted(&pod.Spec), ref.Name)
	}) {
		return nil
	}
	return in.withClaim(f, claim, err)
}

func (f editFinding) describe(in *inquiry, _ verdict) (m message) {
	disk, volume := DescribeDisk(f.volume), kinds.RefTo(f.volume)
	if f.way == ReasonDetached {
		m.add(fmt.Sprintf("A pod that uses the disk %s may still be running on %s, which %s.",
			disk, f.machine.Name, f.machine.Describe(in.view.Now())),
			"Without its attachment, the disk can be pulled from under that pod, or given to a second writer.")
		if f.machine.State == machine.Ready {
			m.advise("The safe way: stop the pod that uses the volume's PVC. Kubernetes then detaches the disk by itself:",
				volume.Kubectl("describe"))
		} else {
			m.adviseLostNode(f.machine)
		}
		return m
	}
	claim := kinds.Claim.Ref(f.volume.Spec.ClaimRef.Namespace, f.volume.Spec.ClaimRef.Name)
	if f.creates {
		m.add(fmt.Sprintf("The claimRef of pv %s %s the UID of a PVC that is gone, so Kubernetes would destroy the disk %s at once.",
			volume, in.surely("has", "may have"), disk))
		m.advise(fmt.Sprintf("The safe way: take spec.claimRef.uid out of the manifest. The volume then waits for pvc %s.", claim))
		return m
	}
	switch f.way {
	case ReasonReleasedDiskDeleted:
		when := "once " + claim.Noun() + " is gone"
		if f.volume.Status.Phase == corev1.VolumeReleased {
			when = "of the deleted " + claim.Noun() + " at once"
		}
		m.add(fmt.Sprintf("Changing the reclaim policy destroys the disk %s %s, and it cannot be restored.", disk, when))
		m.advise("The safe way: leave it retained until you know that its data is not needed:", volume.Kubectl("describe"))
	case ReasonClaimRefBroken, ReasonClaimRefChanged:
		effect := "Changing its claimRef can give it a second writer, or take it from the first."
		if f.way == ReasonClaimRefBroken {
			effect = "The new claimRef " + in.surely("names", "may name") +
				" no PVC that could take it, so Kubernetes would destroy the disk at once."
		}
		m.add(fmt.Sprintf("The disk %s is bound to pvc %s.", disk, claim), effect)
		m.advise("The safe way: stop its pod, set the reclaim policy to Retain, and delete the PVC. "+
			"Once the volume is Released, its claimRef may be changed. To see what uses the PVC:", claim.Kubectl("describe"))
	default:
		m.add(fmt.Sprintf("Deleting pv %s cannot be undone, and takes the disk %s from pvc %s.", volume, disk, claim))
		if f.protected {
			m.add("That disk " + in.surely("is", "may be") + " protected.")
			m.remedy = in.surely(endProtection, "")
		}
		m.advise("The safe way: leave the volume, and delete its PVC if the disk is not needed. To see what uses the PVC:",
			claim.Kubectl("describe"))
		in.describeZone(&m, f.member, f.volume)
	}
	return m
}

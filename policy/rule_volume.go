package policy

import (
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

// The rule volume guards disks. The trash saves the data, so it refuses only where one request is the whole accident.
// This file has the delete of a claim. The files beside it have the requests that take claims along (cascade),
// those on volumes and attachments (edit), on volumes in the trash and on a storage system's resources, and the labels.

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
		if disks.InTrash(object) {
			return in.observeTrash(object)
		}
		return in.observeVolumeEdit(object)
	case *storagev1.VolumeAttachment:
		return in.observeDetach(object)
	default:
		return in.observeOwner(object)
	}
}

// level reads the claim's namespace, unless the claim itself settles it.
func (in *inquiry) level(claim *corev1.PersistentVolumeClaim) disks.Level {
	if own := in.config.Disks.OwnLevel(claim); own != disks.Ordinary {
		return own
	}
	namespace, err := in.namespace(claim.Namespace)
	return in.config.Disks.LevelOf(claim, namespace, err)
}

type claimSituation struct {
	caller              Caller
	deployTool          bool
	protected, retained bool
	usage               ClaimUsage
}

func (s claimSituation) table() verdict {
	switch {
	case s.protected && !s.retained && (s.caller == Person || s.deployTool):
		return denyAnyone(ReasonProtectedDisk, s.caller)
	case s.caller == Automation:
		return admit(ReasonDiskDeleted).because(ReasonAutomation)
	case s.retained && s.usage == NoMember:
		return verdict{}
	case s.retained:
		return warn(ReasonDiskRetained)
	case s.usage == NoMember:
		return warn(ReasonClaimDeleted)
	case s.usage == ScaledAway:
		return warn(ReasonScaledAway)
	default: // Claim protection does not stop this: it ignores a pod that has no node.
		return denyUnlessAcknowledged(ReasonDiskDeleted)
	}
}

type claimFinding struct {
	claimSituation
	hazard
	disks.Disk
	holder ClaimHolder
}

func (in *inquiry) observeClaimDelete(claim *corev1.PersistentVolumeClaim) finding {
	if claim.Spec.VolumeName == "" {
		return nil
	}
	if in.caller == Person {
		in.view.Prefetch(kinds.Volume, "", claim.Spec.VolumeName)
	}
	level := in.level(claim)
	if level == disks.Disposable {
		return nil
	}
	f := claimFinding{
		claimSituation: claimSituation{
			caller: in.caller, deployTool: in.config.isDeployTool(in.request.User, claim), protected: level == disks.Protected,
		},
		hazard: hazard{object: claim, ack: in.storedOnClaim(claim)}, Disk: disks.Disk{Claim: claim},
	}
	if in.caller == Person || f.deployTool && f.protected {
		volume, err := in.view.Volume(claim.Spec.VolumeName)
		if err == nil && !disks.Paired(claim, volume) {
			return nil
		}
		f.Volume, f.retained = volume, err == nil && disks.Retained(volume)
	}
	if in.caller == Person {
		f.holder, f.peopleOnly = in.config.HolderOf(in.view, claim), !f.protected
		f.usage = f.holder.Usage
	} else {
		f.deployed = f.deployTool && !in.config.deploys(in.request.User)
	}
	// Kubernetes' own controllers only carry out somebody else's delete.
	if !f.retained && !isControlPlane(in.request.User) {
		f.affected = []kinds.Ref{kinds.RefTo(claim)}
	}
	return f
}

func (f claimFinding) describe(in *inquiry, v verdict) (m message) {
	ref, disk := kinds.RefTo(f.Claim), f.Claim.Spec.VolumeName
	if f.Volume != nil {
		disk = DescribeDisk(f.Volume)
	}
	deleting, deletes := "Deleting "+ref.Noun(), "also deletes"
	if f.Volume == nil { // It may be retained.
		deletes = "may also delete"
	}
	switch {
	case v.waiver == ReasonAutomation:
		m.add(fmt.Sprintf("%s unbinds the volume %s.", deleting, disk))
		return m
	case v.hazard == ReasonDiskRetained:
		m.add(fmt.Sprintf("%s unbinds %s. The disk %s stays, since its reclaim policy is Retain.", deleting, f.holder.whose(), disk))
		m.afterwards = "To see how to bind it again: " + kinds.RefTo(f.Volume).Plugin("explain").String()
		return m
	case v.hazard == ReasonProtectedDisk:
		m.add(fmt.Sprintf("%s %s the disk %s, which %s protected.", deleting, deletes, disk, in.surely("is", "may be")))
	case v.hazard == ReasonClaimDeleted:
		m.add(fmt.Sprintf("%s %s the disk %s.", deleting, deletes, disk))
	case v.hazard == ReasonScaledAway:
		m.add(fmt.Sprintf("%s %s %s, which its StatefulSet no longer runs.", deleting, deletes, f.holder.whose()))
	default:
		m.add(fmt.Sprintf("%s %s %s, on the disk %s.", deleting, deletes, f.holder.whose(), disk))
	}
	in.describeLoss(&m, []disks.Disk{f.Disk}, f.protected)
	m.advise("The safe way: leave the PVC, unless you know that its data is not needed. To see what uses it:", ref.Kubectl("describe"))
	if v.plain == Deny {
		in.describeZone(&m, f.holder.Pod, f.Volume)
	}
	in.adviseRetain(&m, f.Claim)
	return m
}

func (in *inquiry) adviseRetain(m *message, claims ...*corev1.PersistentVolumeClaim) {
	keep := "disks"
	if len(claims) == 1 {
		keep = "disk"
	}
	m.advise("Or, if you may patch PersistentVolumes, keep the "+keep+" for good, and then repeat the "+in.verb()+":",
		retainAll(claims...)...)
}

// describeZone adds the cure for a pod that is Pending because of where its disk is, if that is so.
func (in *inquiry) describeZone(m *message, pod *corev1.Pod, volume *corev1.PersistentVolume) {
	if pod != nil && volume != nil {
		zone, _ := ZoneConflict(in.view, pod, volume)
		m.add(zone.Facts...)
		m.safeWay = append(m.safeWay, zone.Steps...)
	}
}

// describeLoss says what these disks are worth, and what becomes of them once their claims are gone.
func (in *inquiry) describeLoss(m *message, going []disks.Disk, protected bool) {
	m.add(describeWorth(going, in.view.Now()), DescribeFate(going, in.config.Retention(), in.view.Now()))
	if in.config.Retention().On() {
		m.afterwards = restoreHint(going)
	}
	m.remedy = makeDisposable
	if protected {
		m.remedy = in.surely(endProtection, "")
	}
}

// surely chooses the second wording if a read has failed.
func (in *inquiry) surely(known, assumed string) string {
	if len(in.view.Failures()) > 0 {
		return assumed
	}
	return known
}

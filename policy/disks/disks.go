// Package disks says which disks a request would take, how much each matters, and which are in the trash. It does no I/O.
package disks

import (
	corev1 "k8s.io/api/core/v1"
	storagevolume "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

// Live reports whether a claim is bound, and has not been deleted.
func Live(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName != "" && claim.DeletionTimestamp == nil
}

// Retained reports whether the disk outlives its claim.
func Retained(volume *corev1.PersistentVolume) bool {
	return volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain
}

// Paired reports whether a claim and a volume, either of which may be nil, name each other. A populator's helper
// claim names a volume that has been handed on, and a Released volume may name a claim that has been made anew.
func Paired(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) bool {
	if claim == nil || volume == nil || volume.Spec.ClaimRef == nil || claim.Spec.VolumeName != volume.Name {
		return false
	}
	ref := volume.Spec.ClaimRef
	return ref.Namespace == claim.Namespace && ref.Name == claim.Name && (ref.UID == "" || ref.UID == claim.UID)
}

// Fits makes the tests by which the volume controller would pass over a volume that is reserved for the claim's name.
func Fits(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) bool {
	return claim.Spec.Resources.Requests.Storage().Cmp(*volume.Spec.Capacity.Storage()) <= 0 &&
		storagevolume.CheckAccessModes(claim, volume) && !storagevolume.CheckVolumeModeMismatches(&claim.Spec, &volume.Spec) &&
		ptr.Deref(claim.Spec.VolumeAttributesClassName, "") == ptr.Deref(volume.Spec.VolumeAttributesClassName, "")
}

// Disk is a claim with its volume, which is nil if it was not read.
type Disk struct {
	Claim  *corev1.PersistentVolumeClaim
	Volume *corev1.PersistentVolume
}

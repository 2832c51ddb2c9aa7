// Package disks says which disks a request would take, how much each matters, and which are in the trash. It does no I/O.
package disks

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagevolume "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/internal/risk"
	"atmostone.io/atmostone/policy/kinds"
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

// maxGets is how many volumes are read one by one. For more, one list of all is cheaper.
const maxGets = 32

// AtRisk returns the disks that Kubernetes would delete with these claims. One whose volume cannot be read is among them.
func AtRisk(known *facts.Store, claims []*corev1.PersistentVolumeClaim) (atRisk []Disk) {
	claims = slices.DeleteFunc(slices.Clone(claims), func(c *corev1.PersistentVolumeClaim) bool { return !Live(c) })
	read := known.Volume
	if len(claims) > maxGets {
		read = facts.FromList[*corev1.PersistentVolume](known, kinds.Volume)
	}
	for _, claim := range claims {
		if volume, err := read(claim.Spec.VolumeName); err != nil || Paired(claim, volume) && !Retained(volume) {
			atRisk = append(atRisk, Disk{claim, volume})
		}
	}
	return atRisk
}

// Acknowledgement returns the one that counts for a claim, or that lacks only a reason. That is the claim's own,
// unless its namespace's comes closer.
func Acknowledgement(
	claim *corev1.PersistentVolumeClaim, namespace *corev1.Namespace, now time.Time, lifetime time.Duration, requireReason bool,
) risk.Acknowledgement {
	deletes := []*metav1.Time{claim.DeletionTimestamp}
	if namespace != nil {
		deletes = append(deletes, namespace.DeletionTimestamp)
	}
	on := func(object metav1.Object) risk.Acknowledgement {
		ack := risk.DataLoss.On(object, now, lifetime)
		// However long a claim or its namespace takes to go, what was accepted at its delete stays accepted.
		for _, deleted := range deletes {
			if deleted != nil {
				ack = ack.Covering(deleted.Time, lifetime)
			}
		}
		return risk.RequireReason(ack, requireReason)
	}
	own := on(claim)
	if namespace != nil {
		if shared := on(namespace); closeness[shared.State] > closeness[own.State] {
			return shared
		}
	}
	return own
}

var closeness = map[risk.AckState]int{risk.NoReason: 1, risk.Valid: 2}

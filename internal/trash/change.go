package trash

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"atmostone.io/atmostone/policy/disks"
)

// Change is one write to a volume, as a merge patch. A nil value removes its key.
type Change struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Policy   corev1.PersistentVolumeReclaimPolicy `json:"persistentVolumeReclaimPolicy,omitempty"`
		ClaimRef map[string]*string                   `json:"claimRef,omitempty"`
	} `json:"spec"`
}

// Deletion is what is known of a claim's end, beyond the claim and its volume.
type Deletion struct {
	// PurgeAfter is zero for never.
	PurgeAfter   time.Time
	Acknowledged bool
	// Namespace is nil if it is gone, or was not read.
	Namespace *corev1.Namespace
}

// Mark retains a volume, and puts it into the trash.
func Mark(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume, d Deletion, now time.Time) (c Change) {
	record := disks.Record{
		Version: disks.RecordVersion, ReclaimPolicy: volume.Spec.PersistentVolumeReclaimPolicy, ClaimUID: claim.UID, VolumeUID: volume.UID,
		Deleted: now.UTC().Truncate(time.Second), Acknowledged: d.Acknowledged,
		NamespaceProtected: d.Namespace != nil && disks.Labelled(d.Namespace) == disks.Protected,
	}
	if claim.DeletionTimestamp != nil {
		record.Deleted = claim.DeletionTimestamp.UTC()
	}
	purgeAfter := disks.Never
	if !d.PurgeAfter.IsZero() {
		purgeAfter = d.PurgeAfter.UTC().Format(time.RFC3339)
	}
	c.Spec.Policy = corev1.PersistentVolumeReclaimRetain
	c.Metadata.Labels = map[string]*string{disks.TrashLabel: new("true")}
	c.Metadata.Annotations = map[string]*string{disks.PurgeAfterKey: &purgeAfter, disks.RecordKey: new(encode(record, claim, volume))}
	return c
}

// Unmark removes the marks, and sets the reclaim policy unless that is empty.
func Unmark(policy corev1.PersistentVolumeReclaimPolicy) (c Change) {
	c.Spec.Policy = policy
	c.Metadata.Labels = map[string]*string{disks.TrashLabel: nil}
	c.Metadata.Annotations = map[string]*string{disks.PurgeAfterKey: nil, disks.RecordKey: nil}
	return c
}

// Reserve keeps a volume for the next claim of a name, whoever creates that. With no claimRef at all, any claim could take it.
func Reserve(namespace, name string) (c Change) {
	c.Spec.ClaimRef = map[string]*string{"namespace": &namespace, "name": &name, "uid": nil, "resourceVersion": nil}
	// The keeper removes this if that claim ends before the restore has.
	c.Metadata.Annotations = map[string]*string{disks.PurgeAfterKey: new(disks.Never)}
	return c
}

// Write makes the change, and conflicts if the volume is no longer as it was read.
func (c Change) Write(
	ctx context.Context, client corev1client.PersistentVolumesGetter, volume *corev1.PersistentVolume, options metav1.PatchOptions,
) (*corev1.PersistentVolume, error) {
	c.Metadata.ResourceVersion = volume.ResourceVersion
	patch, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	return client.PersistentVolumes().Patch(ctx, volume.Name, types.MergePatchType, patch, options)
}

// ownWrite are the options of the guard's writes.
var ownWrite = metav1.PatchOptions{FieldManager: disks.TrashManager}

package trash

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

// maxRecordBytes bounds the annotation. One that did not fit on the volume would leave its claim Terminating.
const maxRecordBytes = 16 << 10

// stored is the annotation. The API server ignores the record's fields, so kubectl can create the claim from it as it is.
type stored struct {
	disks.Record
	metav1.TypeMeta
	Metadata metav1.ObjectMeta                `json:"metadata"`
	Spec     corev1.PersistentVolumeClaimSpec `json:"spec"`
}

// encode keeps what it takes to make the claim again, and to have its set, Helm release or operator know it.
func encode(record disks.Record, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) string {
	s := stored{
		Record: record, TypeMeta: metav1.TypeMeta{APIVersion: kinds.Claim.APIVersion, Kind: kinds.Claim.Name},
		Metadata: metav1.ObjectMeta{
			Namespace: claim.Namespace, Name: claim.Name, Labels: maps.Clone(claim.Labels), Annotations: maps.Clone(claim.Annotations),
		},
		Spec: specFor(claim, volume),
	}
	maps.DeleteFunc(s.Metadata.Annotations, func(key, _ string) bool { return isOfBinding(key) || slices.Contains(policy.AckKeys(), key) })
	for {
		text, _ := json.Marshal(s) // These types always encode.
		switch {
		case len(text) <= maxRecordBytes:
			return string(text)
		case len(s.Metadata.Annotations) > 0:
			dropLargest(s.Metadata.Annotations, len(text)-maxRecordBytes)
		case len(s.Metadata.Labels) > 0:
			dropLargest(s.Metadata.Labels, len(text)-maxRecordBytes)
		default:
			s.Spec = specFor(&corev1.PersistentVolumeClaim{}, volume)
		}
	}
}

func isOfBinding(annotation string) bool {
	return strings.HasPrefix(annotation, "pv.kubernetes.io/") || strings.HasPrefix(annotation, "volume.kubernetes.io/") ||
		annotation == "volume.beta.kubernetes.io/storage-provisioner"
}

// specFor asks for nothing that the volume lacks, as a claim does whose resize has not finished.
func specFor(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) corev1.PersistentVolumeClaimSpec {
	spec := *claim.Spec.DeepCopy()
	spec.VolumeName, spec.DataSource, spec.DataSourceRef = volume.Name, nil, nil
	spec.StorageClassName, spec.VolumeAttributesClassName = &volume.Spec.StorageClassName, volume.Spec.VolumeAttributesClassName
	if claim.Spec.StorageClassName != nil {
		spec.StorageClassName = claim.Spec.StorageClassName
	}
	if len(spec.AccessModes) == 0 {
		spec.AccessModes, spec.VolumeMode = volume.Spec.AccessModes, volume.Spec.VolumeMode
	}
	if wanted, size := spec.Resources.Requests.Storage(), volume.Spec.Capacity.Storage(); wanted.IsZero() || wanted.Cmp(*size) > 0 {
		spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: *size}
	}
	return spec
}

func dropLargest(entries map[string]string, bytes int) {
	sizes := map[string]int{}
	for key, value := range entries {
		text, _ := json.Marshal([]string{key, value})
		sizes[key] = len(text) - len("[]")
	}
	for _, key := range slices.SortedFunc(maps.Keys(entries),
		func(a, b string) int { return cmp.Or(sizes[b]-sizes[a], cmp.Compare(a, b)) }) {
		bytes -= sizes[key]
		if delete(entries, key); bytes <= 0 {
			return
		}
	}
}

// ClaimOf returns the claim to create for a marked volume.
func ClaimOf(volume *corev1.PersistentVolume) (*corev1.PersistentVolumeClaim, error) {
	var s stored
	err := json.Unmarshal([]byte(volume.Annotations[disks.RecordKey]), &s)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: s.Metadata, Spec: s.Spec}
	claim.Spec = specFor(claim, volume)
	return claim, err
}

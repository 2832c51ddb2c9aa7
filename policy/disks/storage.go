package disks

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Storage is a storage system's own resource for its disks. Deleting one destroys the data, whatever the reclaim policy.
type Storage struct {
	// Resource is the name of its CRD, and Driver that of the CSI driver in its volumes.
	Resource, Kind, Driver string
	// Namespaced resources go with their namespace, and are listed in this Version.
	Namespaced bool
	Version    string
	// Parts are further CRDs that hold the data. The system deletes their objects in its routine work.
	Parts []string
	// SparedWith is an annotation with which the system deletes the object, and leaves the data.
	SparedWith string
}

func (s Storage) GroupResource() schema.GroupResource { return schema.ParseGroupResource(s.Resource) }

func (s Storage) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: s.GroupResource().Group, Kind: s.Kind}
}

// Handle returns the system's name for the volume's disk, or "" if the volume is another's.
func (s Storage) Handle(volume *corev1.PersistentVolume) string {
	if volume == nil || volume.Spec.CSI == nil || volume.Spec.CSI.Driver != s.Driver {
		return ""
	}
	return volume.Spec.CSI.VolumeHandle
}

// BackedBy returns a test for the volumes whose disks these objects are. A handle is the object's name or, in TopoLVM,
// its UID. There the volume has the name, which also outlasts a restore of the object from a backup.
func (s Storage) BackedBy(objects ...metav1.Object) func(*corev1.PersistentVolume) bool {
	names := sets.New[string]()
	for _, object := range objects {
		names.Insert(object.GetName(), string(object.GetUID()))
	}
	return func(volume *corev1.PersistentVolume) bool {
		return s.Handle(volume) != "" && names.HasAny(s.Handle(volume), volume.Name)
	}
}

// Wanted reports whether the volume is Bound, in the trash, or retained after its claim. A driver deletes none of those.
func Wanted(volume *corev1.PersistentVolume) bool {
	claimed := volume.Spec.ClaimRef != nil
	return claimed && volume.Status.Phase == corev1.VolumeBound || (claimed || Marked(volume)) && Retained(volume)
}

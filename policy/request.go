package policy

import (
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/disks"
)

// Request is what somebody asks of the API server.
//
// Its objects are pointers to a Pod, Node, Namespace, PersistentVolumeClaim, PersistentVolume,
// VolumeAttachment, StatefulSet, Scale, Eviction, CustomResourceDefinition or PostgresCluster, or to the
// PartialObjectMetadata of another custom resource.
type Request struct {
	Operation admissionv1.Operation
	User      string
	// Object is what would be stored. A delete has none.
	Object metav1.Object
	// Old is what is stored now. A create has none.
	Old metav1.Object
	// Grace is the grace period that a delete or an eviction names, if it names one.
	Grace *int64
	// Propagation is the policy that a delete names, if it names one.
	Propagation metav1.DeletionPropagation
}

// orphans reports whether a delete leaves the object's dependents. An option outweighs the finalizer.
func (r Request) orphans() bool {
	return r.Propagation == metav1.DeletePropagationOrphan ||
		r.Propagation == "" && slices.Contains(r.Old.GetFinalizers(), metav1.FinalizerOrphanDependents)
}

// EndsClaim returns the claim that the request removes from storage, if it has a volume and cannot be seen to be
// disposable. Whatever started it, a disk goes only after such a request.
func (c Config) EndsClaim(r Request) (*corev1.PersistentVolumeClaim, bool) {
	claim, ends := deleted[*corev1.PersistentVolumeClaim](r)
	if ends {
		ends = !HoldsDelete(claim)
	} else if old, next, updates := updated[*corev1.PersistentVolumeClaim](r); updates {
		claim, ends = next, old.DeletionTimestamp != nil && len(next.Finalizers) == 0
	}
	return claim, ends && claim.Spec.VolumeName != "" && c.Disks.OwnLevel(claim) != disks.Disposable
}

// HoldsDelete reports whether the object has a finalizer that no delete's own options can take off.
func HoldsDelete(object metav1.Object) bool {
	return slices.ContainsFunc(object.GetFinalizers(), func(finalizer string) bool {
		return finalizer != metav1.FinalizerOrphanDependents && finalizer != metav1.FinalizerDeleteDependents
	})
}

// subject returns the object as it is stored, or as it would be if it is new.
func (r Request) subject() metav1.Object {
	if r.Old != nil {
		return r.Old
	}
	return r.Object
}

// deleted returns the object that the request deletes, if it is a T.
func deleted[T metav1.Object](r Request) (T, bool) {
	old, ok := r.Old.(T)
	return old, ok && r.Operation == admissionv1.Delete
}

// updated returns the two sides of an update, if it is of a T.
func updated[T metav1.Object](r Request) (old, updated T, ok bool) {
	old, hasOld := r.Old.(T)
	updated, hasNew := r.Object.(T)
	return old, updated, hasOld && hasNew
}

// homeNamespace returns the namespace whose exemption and mode govern the object, if there is one.
func homeNamespace(object metav1.Object) string {
	switch object := object.(type) {
	case *corev1.Namespace:
		return object.Name
	case *corev1.PersistentVolume:
		if object.Spec.ClaimRef != nil {
			return object.Spec.ClaimRef.Namespace
		}
	}
	return object.GetNamespace()
}

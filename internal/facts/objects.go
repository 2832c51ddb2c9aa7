package facts

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"atmostone.io/atmostone/policy/kinds"
)

// Pod returns a pod. Like each getter, it returns nil and no error for an object that does not exist.
func (s *Store) Pod(namespace, name string) (*corev1.Pod, error) {
	return Get[*corev1.Pod](s, kinds.Pod, namespace, name)
}

// Namespace returns a namespace.
func (s *Store) Namespace(name string) (*corev1.Namespace, error) {
	return Get[*corev1.Namespace](s, kinds.Namespace, "", name)
}

// Claim returns a PersistentVolumeClaim.
func (s *Store) Claim(namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	return Get[*corev1.PersistentVolumeClaim](s, kinds.Claim, namespace, name)
}

// Volume returns a PersistentVolume.
func (s *Store) Volume(name string) (*corev1.PersistentVolume, error) {
	return Get[*corev1.PersistentVolume](s, kinds.Volume, "", name)
}

// SetOf returns the StatefulSet that controls the pod, if one does.
func (s *Store) SetOf(pod *corev1.Pod) (*appsv1.StatefulSet, error) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return nil, nil
	}
	kind := kinds.Named(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind())
	if kind != kinds.Set && kind != kinds.KruiseSet {
		return nil, nil
	}
	set, err := Get[*appsv1.StatefulSet](s, kind, pod.Namespace, owner.Name)
	if set == nil || set.UID != owner.UID {
		return nil, err
	}
	return set, nil
}

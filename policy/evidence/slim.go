package evidence

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"atmostone.io/atmostone/policy"
)

// These copy what the rules read out of a listed object, so that the page it came in can be freed.

func slimMeta(m metav1.ObjectMeta) metav1.ObjectMeta {
	m.Annotations, m.ManagedFields = nil, nil
	return m
}

func slimPod(pod *corev1.Pod) (metav1.Object, error) {
	slim := &corev1.Pod{
		ObjectMeta: slimMeta(pod.ObjectMeta),
		Spec:       corev1.PodSpec{NodeName: pod.Spec.NodeName, TerminationGracePeriodSeconds: pod.Spec.TerminationGracePeriodSeconds},
		Status:     corev1.PodStatus{Phase: pod.Status.Phase},
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			slim.Spec.Volumes = append(slim.Spec.Volumes, volume)
		}
	}
	return slim, nil
}

func slimPodWithClaims(pod *corev1.Pod) (metav1.Object, error) {
	if len(policy.ClaimsOf(pod)) == 0 {
		return nil, nil
	}
	return slimPod(pod)
}

func slimClaim(claim *corev1.PersistentVolumeClaim) (metav1.Object, error) {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: slimMeta(claim.ObjectMeta),
		Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: claim.Spec.VolumeName},
	}, nil
}

func slimSet(set *appsv1.StatefulSet) (metav1.Object, error) {
	return &appsv1.StatefulSet{
		TypeMeta:   set.TypeMeta,
		ObjectMeta: slimMeta(set.ObjectMeta),
		Spec: appsv1.StatefulSetSpec{
			Replicas: set.Spec.Replicas, Ordinals: set.Spec.Ordinals, VolumeClaimTemplates: set.Spec.VolumeClaimTemplates,
		},
	}, nil
}

// slimKruiseSet relies on Kruise's StatefulSet being a superset of the built-in one.
func slimKruiseSet(raw *unstructured.Unstructured) (metav1.Object, error) {
	set, err := convert[appsv1.StatefulSet](raw)
	if err != nil {
		return nil, err
	}
	// Reserved ordinals push the live ones past replicas. With 0 replicas, no claim counts as scaled away.
	if reserved, _, _ := unstructured.NestedSlice(raw.Object, "spec", "reserveOrdinals"); len(reserved) > 0 {
		set.Spec.Replicas = new(int32)
	}
	return slimSet(set)
}

func slimNode(node *metav1.PartialObjectMetadata) (metav1.Object, error) {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}}, nil
}

package policy

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/kinds"
)

// The API groups of the two operators whose objects the rules read.
const (
	KruiseGroup   = "apps.kruise.io"
	PostgresGroup = "postgresql.cnpg.io"
)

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

func names(refs []kinds.Ref) (all []string) {
	for _, ref := range refs {
		all = append(all, ref.String())
	}
	return all
}

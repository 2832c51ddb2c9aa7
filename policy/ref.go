package policy

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/policy/runbook"
)

// The API groups of the two operators whose objects the rules read.
const (
	KruiseGroup   = "apps.kruise.io"
	PostgresGroup = "postgresql.cnpg.io"
)

const (
	kindPod             = "Pod"
	kindNode            = "Node"
	kindNamespace       = "Namespace"
	kindClaim           = "PersistentVolumeClaim"
	kindVolume          = "PersistentVolume"
	kindStatefulSet     = "StatefulSet"
	kindPostgresCluster = "Cluster"
)

// Ref names an object.
type Ref struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid,omitempty"`
}

// RefTo names one of the objects that a [Request] can hold. An eviction stands for its pod.
func RefTo(object metav1.Object) Ref {
	ref := Ref{APIVersion: "v1", Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()}
	switch object := object.(type) {
	case *corev1.Pod, *policyv1.Eviction:
		ref.Kind = kindPod
	case *corev1.Node:
		ref.Kind = kindNode
	case *corev1.Namespace:
		ref.Kind = kindNamespace
	case *corev1.PersistentVolumeClaim:
		ref.Kind = kindClaim
	case *corev1.PersistentVolume:
		ref.Kind = kindVolume
	case *appsv1.StatefulSet:
		ref.APIVersion, ref.Kind = "apps/v1", kindStatefulSet
		if object.APIVersion != "" {
			ref.APIVersion = object.APIVersion
		}
	case *PostgresCluster:
		ref.APIVersion, ref.Kind = PostgresGroup+"/v1", kindPostgresCluster
	}
	return ref
}

// String returns "namespace/name", or the name of an object that has no namespace.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

// Resource returns the word for the object's type on kubectl's command line.
func (r Ref) Resource() string {
	if schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).Group == KruiseGroup {
		return "statefulsets." + KruiseGroup
	}
	return resourceWords[r.Kind]
}

var resourceWords = map[string]string{
	kindPod:             "pod",
	kindNode:            "node",
	kindNamespace:       "namespace",
	kindClaim:           "pvc",
	kindVolume:          "pv",
	kindStatefulSet:     "statefulset",
	kindPostgresCluster: "clusters." + PostgresGroup,
}

// Kubectl returns the command that applies a verb to the object.
func (r Ref) Kubectl(verb string, args ...string) string {
	return runbook.Kubectl(r.Namespace, append([]string{verb, r.Resource(), r.Name}, args...)...)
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

func names[T metav1.Object](objects []T) []string {
	var all []string
	for _, object := range objects {
		all = append(all, RefTo(object).String())
	}
	return all
}

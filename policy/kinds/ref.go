package kinds

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/policy/runbook"
)

// Ref names an object.
type Ref struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid,omitempty"`
}

// Ref names the object of this kind and name.
func (k *Kind) Ref(namespace, name string) Ref {
	return Ref{APIVersion: k.APIVersion, Kind: k.Name, Namespace: namespace, Name: name}
}

// RefTo names an object. An eviction stands for its pod.
func RefTo(object metav1.Object) Ref {
	ref := Ref{APIVersion: "v1", Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()}
	switch kind, gvk := Of(object), stated(object); {
	case kind == Eviction:
		ref.Kind = Pod.Name
	case gvk.Version != "":
		ref.APIVersion, ref.Kind = gvk.ToAPIVersionAndKind()
	case kind != nil:
		ref.APIVersion, ref.Kind = kind.APIVersion, kind.Name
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
	name := schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind()
	if kind := find(func(k *Kind) bool {
		return k.Name == r.Kind && k != DataOwner && (r.APIVersion == "" || k.GroupKind() == name)
	}); kind != nil {
		return kind.String()
	}
	return strings.ToLower(name.String())
}

// Kubectl returns the command that applies a verb to the object.
func (r Ref) Kubectl(verb string, args ...string) string {
	return runbook.Kubectl(r.Namespace, append([]string{verb, r.Resource(), r.Name}, args...)...)
}

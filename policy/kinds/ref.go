package kinds

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/policy/runbook"
)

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

// row returns nil for a kind that has none.
func (r Ref) row() *Kind {
	name := schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind()
	return find(func(k *Kind) bool {
		return k.Name == r.Kind && k != DataOwner && (r.APIVersion == "" || k.GroupKind() == name)
	})
}

// Resource returns the word for the object's type on kubectl's command line.
func (r Ref) Resource() string {
	if kind := r.row(); kind != nil {
		return kind.String()
	}
	return strings.ToLower(schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind().String())
}

// Noun names the object in a sentence, such as "pod db/pg-0".
func (r Ref) Noun() string { return r.Resource() + " " + r.String() }

// Kubectl returns the command that applies a verb to the object.
func (r Ref) Kubectl(verb string, args ...string) runbook.Command {
	return runbook.Kubectl(r.Namespace, verb, r.Resource(), r.Name).With(args...).Needing(r.right(verb))
}

// Plugin is Kubectl for the plugin's verbs. The namespace comes last, because kubectl allows no flag before a plugin's name.
func (r Ref) Plugin(verb string, flags ...string) runbook.Command {
	if r.Namespace != "" {
		flags = append([]string{"-n", r.Namespace}, flags...)
	}
	return runbook.Kubectl("", "atmostone", verb, r.Resource()+"/"+r.Name).With(flags...).Needing(r.right(verb))
}

// apiVerbs are those behind kubectl's verbs, and the plugin's.
var apiVerbs = map[string]string{
	"get": "get", "describe": "get", "explain": "get", "create": "create", "delete": "delete",
	"patch": "patch", "annotate": "patch", "label": "patch", "taint": "patch", "edit": "patch",
	"ack": "patch", "release": "patch", "restore": "patch", "purge": "patch",
}

func (r Ref) right(verb string) runbook.Right {
	if apiVerbs[verb] == "" {
		return runbook.Right{}
	}
	kind := r.row()
	if kind == nil { // Only a storage system's disks have commands and no row, and their plurals are regular.
		kind = &Kind{APIVersion: r.APIVersion, Name: r.Kind, Plural: strings.ToLower(r.Kind) + "s"}
	}
	return kind.Right(apiVerbs[verb], r.Namespace, r.Name)
}

// Right is the one for an API verb on objects of this kind. An empty namespace or name stands for all.
func (k *Kind) Right(verb, namespace, name string) runbook.Right {
	return runbook.Right{Verb: verb, Resource: k.Resource().GroupResource().String(), Namespace: namespace, Name: name}
}

// List returns the command that lists objects of this kind.
func (k *Kind) List(args ...string) runbook.Command {
	return runbook.Kubectl("", "get", k.Plural).With(args...).Needing(k.Right("list", "", ""))
}

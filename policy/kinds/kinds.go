// Package kinds is the one table of the kinds of object that atmostone knows. The review decoder, the
// live reads, the messages and the plugin's command line all follow it.
//
// A fixed table needs no discovery, which is slow, and fails when an aggregated API has gone down with its node.
package kinds

import (
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Fact names a read, in messages and metrics.
type Fact string

// Kind is one row of the table.
type Kind struct {
	APIVersion, Name, Plural string
	Namespaced               bool
	// Custom marks a custom resource. A cluster that lacks its CRD simply has none.
	Custom bool
	// Home is the namespace to read it in, if it is always the same.
	Home string
	// Words are kubectl's short names for it. The first is the one to show.
	Words []string

	// The names of the reads of one by name, all in a namespace, and those bound to a node.
	One, All, OnNode Fact
	// ListsMetadata asks the API server for nothing but the metadata of a list.
	ListsMetadata bool

	goType reflect.Type
	fields projection
}

var table []*Kind

func row[T any](k Kind, fields ...string) *Kind {
	k.goType = reflect.TypeFor[T]()
	k.fields = project(k.goType, slices.Concat(metadataFields, fields))
	table = append(table, &k)
	return &k
}

func All() []*Kind { return slices.Clone(table) }

func find(match func(*Kind) bool) *Kind {
	if i := slices.IndexFunc(table, match); i >= 0 {
		return table[i]
	}
	return nil
}

// Named returns the row of a kind, or nil.
func Named(name schema.GroupKind) *Kind {
	return find(func(k *Kind) bool { return k.Name == name.Kind && k != DataOwner && k.GroupKind() == name })
}

// Of returns the row of an object, or nil. Where two share a Go type, the object's apiVersion decides.
func Of(object metav1.Object) *Kind {
	goType := reflect.TypeOf(object).Elem()
	if kind := Named(stated(object).GroupKind()); kind != nil && kind.goType == goType {
		return kind
	}
	return find(func(k *Kind) bool { return k.goType == goType })
}

// stated returns the kind that an object says it is, if it says.
func stated(object metav1.Object) schema.GroupVersionKind {
	typed, ok := object.(schema.ObjectKind)
	if !ok {
		return schema.GroupVersionKind{}
	}
	gvk := typed.GroupVersionKind()
	if gvk.Kind == "" && gvk.Version != "" {
		gvk.Kind = reflect.TypeOf(object).Elem().Name()
	}
	return gvk
}

// Facts returns every read that a rule can make.
func Facts() []Fact {
	var all []Fact
	for _, k := range table {
		all = append(all, k.One, k.All, k.OnNode)
	}
	return slices.DeleteFunc(all, func(fact Fact) bool { return fact == "" })
}

// String returns the word for the kind on kubectl's command line.
func (k *Kind) String() string {
	if len(k.Words) == 0 {
		return k.Resource().GroupResource().String()
	}
	return k.Words[0]
}

// GroupKind names the kind in any version.
func (k *Kind) GroupKind() schema.GroupKind {
	return schema.FromAPIVersionAndKind(k.APIVersion, k.Name).GroupKind()
}

// Resource names the kind's endpoint.
func (k *Kind) Resource() schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(k.APIVersion, k.Name).GroupVersion().WithResource(k.Plural)
}

// New returns an empty object of the Go type that the rules expect.
func (k *Kind) New() metav1.Object {
	object := reflect.New(k.goType).Interface().(metav1.Object)
	if typed, ok := object.(schema.ObjectKind); ok && k.Custom {
		typed.SetGroupVersionKind(schema.FromAPIVersionAndKind(k.APIVersion, k.Name))
	}
	return object
}

// Typed converts an object of this kind to that Go type.
func (k *Kind) Typed(raw *unstructured.Unstructured) (metav1.Object, error) {
	object := k.New()
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, object)
	// Reserved ordinals push the live ones past replicas. With 0 replicas, no claim counts as scaled away.
	if reserved, _, _ := unstructured.NestedSlice(raw.Object, "spec", "reserveOrdinals"); k == KruiseSet && len(reserved) > 0 {
		object.(*appsv1.StatefulSet).Spec.Replicas = new(int32)
	}
	return object, err
}

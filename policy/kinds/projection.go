package kinds

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// A projection is the fields of a struct that are kept, by their JSON names. A nil one keeps everything.
type projection map[string]field

type field struct {
	index []int
	inner projection
}

// project panics on a path that the type lacks, so a slip in the table stops every test.
func project(goType reflect.Type, paths []string) projection {
	for goType.Kind() == reflect.Pointer || goType.Kind() == reflect.Slice {
		goType = goType.Elem()
	}
	inner := map[string][]string{}
	for _, path := range paths {
		if path == "" {
			return nil
		}
		name, rest, _ := strings.Cut(path, ".")
		inner[name] = append(inner[name], rest)
	}
	p := projection{}
	for _, f := range reflect.VisibleFields(goType) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if paths, kept := inner[name]; kept {
			p[name] = field{index: f.Index, inner: project(f.Type, paths)}
			delete(inner, name)
		}
	}
	if len(inner) > 0 {
		panic(fmt.Sprintf("%s has no field %v", goType, slices.Collect(maps.Keys(inner))))
	}
	return p
}

// Slim copies what the rules read out of a listed object, so that the page it came in can be freed.
func (k *Kind) Slim(object metav1.Object) metav1.Object {
	slim := k.New()
	if k.ListsMetadata {
		slim.SetName(object.GetName())
		slim.SetNamespace(object.GetNamespace())
		slim.SetLabels(object.GetLabels())
		slim.SetFinalizers(object.GetFinalizers())
		if k == DataOwner {
			slim.SetAnnotations(object.GetAnnotations())
		}
		return slim
	}
	k.fields.copy(reflect.ValueOf(slim).Elem(), reflect.ValueOf(object).Elem())
	var acknowledgement map[string]string
	for key, value := range slim.GetAnnotations() {
		if strings.HasPrefix(strings.TrimPrefix(key, "atmostone.io/"), "ack-") {
			acknowledgement = labels.Merge(acknowledgement, labels.Set{key: value})
		}
	}
	slim.SetAnnotations(acknowledgement)
	slim.SetManagedFields(datingEntries(slim.GetManagedFields()))
	return slim
}

func (p projection) copy(to, from reflect.Value) {
	switch {
	case p == nil || from.IsZero():
		to.Set(from)
	case from.Kind() == reflect.Pointer:
		to.Set(reflect.New(from.Type().Elem()))
		p.copy(to.Elem(), from.Elem())
	case from.Kind() == reflect.Slice:
		for i := range from.Len() {
			_ = appendItem(to, func(item reflect.Value) error { p.copy(item, from.Index(i)); return nil })
		}
	default:
		for _, f := range p {
			f.inner.copy(to.FieldByIndex(f.index), from.FieldByIndex(f.index))
		}
	}
}

// appendItem adds what fill makes to a list, unless that is a struct of which nothing was kept.
func appendItem(list reflect.Value, fill func(item reflect.Value) error) error {
	n := list.Len()
	list.Grow(1)
	list.SetLen(n + 1)
	item := list.Index(n)
	err := fill(item)
	if item.Kind() == reflect.Struct && item.IsZero() {
		list.SetLen(n)
	}
	return err
}

// ownsAcknowledgement reports whether a manager's fields may include one. The others are often half of an object.
func ownsAcknowledgement(fields []byte) bool { return bytes.Contains(fields, []byte(`"f:ack-`)) }

// AnnotateManager is the field manager of a plain kubectl annotate.
const AnnotateManager = "kubectl-annotate"

// datingEntries copies the managedFields that date an acknowledgement, or that show whether a new one could be dated:
// that of kubectl annotate, and the first, for there being any.
func datingEntries(entries []metav1.ManagedFieldsEntry) (kept []metav1.ManagedFieldsEntry) {
	for i, e := range entries {
		if e.FieldsV1 != nil && ownsAcknowledgement(e.FieldsV1.GetRawBytes()) {
			kept = append(kept, e)
		} else if i == 0 || e.Manager == AnnotateManager {
			kept = append(kept, metav1.ManagedFieldsEntry{Manager: e.Manager})
		}
	}
	return kept
}

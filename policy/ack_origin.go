package policy

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/kinds"
)

const (
	// clockSkew is how far ahead the clock of whoever wrote [AckTimeKey] may be.
	clockSkew = time.Minute
	// moment covers the time between a request's entry in managedFields, and its review or its storing.
	moment = 5 * time.Second
)

// origin is what an object shows of when its acknowledgement was set, and by whom.
type origin struct {
	set time.Time
	// estimated means that nothing dates it, so that set is the object's creation.
	estimated bool
	inherited bool
	// lastWrite is the latest that an estimated one can have been set.
	lastWrite time.Time
	// byKubectl means that set is the time of a write by kubectl.
	byKubectl bool
}

// originOf takes the latest time that can be trusted. managedFields has one time for each manager, which every
// write of that manager moves, so it dates an acknowledgement only where the manager owns nothing else.
func originOf(object metav1.Object, key string, now time.Time) origin {
	created := object.GetCreationTimestamp().Time
	var own, shared []time.Time
	var copied, byKubectl bool
	for _, entry := range object.GetManagedFields() {
		switch fields := fieldsOf(entry); {
		case !fields.has("metadata", "annotations", key):
		case copies(object, entry.Manager, fields):
			copied = true
		case entry.Time == nil:
			shared = append(shared, time.Time{})
		case fields.only(key):
			own, byKubectl = append(own, entry.Time.Time), byKubectl || isKubectl(entry.Manager)
		default:
			shared = append(shared, entry.Time.Time)
		}
	}
	switch {
	case len(own) > 0:
		// A restore brings back managedFields too, with times from before the object existed.
		set := slices.MaxFunc(own, time.Time.Compare)
		return origin{set: set, inherited: set.Before(created), byKubectl: byKubectl}
	case copied && len(shared) == 0:
		return origin{inherited: true}
	}
	lastWrite := slices.MaxFunc(append(shared, time.Time{}), time.Time.Compare)
	if lastWrite.IsZero() {
		lastWrite = now
	}
	restored := lastWrite.Add(moment).Before(created)
	if stated, err := time.Parse(time.RFC3339, object.GetAnnotations()[AckTimeKey]); err == nil && stated.Before(lastWrite.Add(clockSkew)) {
		return origin{set: stated, inherited: restored}
	}
	return origin{set: created, estimated: true, inherited: restored, lastWrite: lastWrite}
}

// copies reports whether the manager wrote the object from a template, a backup or Git.
func copies(object metav1.Object, manager string, f fieldSet) bool {
	// Nobody writes a Namespace's spec, so its labels stand in.
	_, isNamespace := object.(*corev1.Namespace)
	wroteSpec := f.has("spec") || isNamespace && f.has("metadata", "labels")
	return manager == "kube-controller-manager" || wroteSpec && !isKubectl(manager)
}

func isKubectl(manager string) bool { return strings.HasPrefix(manager, "kubectl") }

// dating is what a command must add, for the acknowledgement that it sets to be dated.
type dating int

const (
	asItIs dating = iota
	// withManager is for an object on which kubectl annotate owns something else too.
	withManager
	// withTime is for an object whose managedFields have been cleared, after which an update records none.
	withTime
)

func datingOf(object metav1.Object, key string) dating {
	entries := object.GetManagedFields()
	switch {
	case len(entries) == 0:
		return withTime
	case slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == kinds.AnnotateManager && !fieldsOf(e).only(key)
	}):
		return withManager
	}
	return asItIs
}

// fieldSet is one level of a FieldsV1. It is nil where that is missing or cannot be read.
type fieldSet map[string]jsontext.Value

func fieldsOf(entry metav1.ManagedFieldsEntry) fieldSet {
	if entry.FieldsV1 == nil {
		return nil
	}
	return parseFields(entry.FieldsV1.GetRawBytes())
}

func parseFields(text []byte) (f fieldSet) {
	if json.Unmarshal(text, &f) != nil {
		return nil
	}
	delete(f, ".") // It stands for the map itself.
	return f
}

func (f fieldSet) in(name string) fieldSet { return parseFields(f["f:"+name]) }

func (f fieldSet) has(path ...string) bool {
	for _, name := range path {
		f = f.in(name)
	}
	return f != nil
}

// only reports whether they are all part of the acknowledgement with this key. That of the other risk is not.
func (f fieldSet) only(key string) bool {
	metadata := f.in("metadata")
	annotations := metadata.in("annotations")
	maps.DeleteFunc(annotations, func(name string, _ jsontext.Value) bool {
		return slices.Contains([]string{key, AckUIDKey, AckReasonKey, AckTimeKey}, strings.TrimPrefix(name, "f:"))
	})
	return len(f) == 1 && len(metadata) == 1 && annotations != nil && len(annotations) == 0
}

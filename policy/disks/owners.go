package disks

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Owner is a custom resource whose deletion destroys claims.
type Owner struct {
	// Resource is the name of its CRD.
	Resource, Kind string
	// Claims selects those that go with it though they do not name it as an owner. It holds ${name}.
	Claims string
	// OnlyWith are finalizers, of which it must have one for Claims to apply.
	OnlyWith []string
	// Unless is an annotation, as KEY=VALUE, with which Claims does not apply.
	Unless string
	// RoutineWith is the key of a label on those that automation deletes in its routine work.
	RoutineWith string
	// Caveat says when the claims stay, where the metadata does not show that.
	Caveat string
}

// GroupResource names its endpoint.
func (o Owner) GroupResource() schema.GroupResource { return schema.ParseGroupResource(o.Resource) }

// GroupKind names it as an owner reference does.
func (o Owner) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: o.GroupResource().Group, Kind: o.Kind}
}

// Selector returns Claims for the object of that name.
func (o Owner) Selector(name string) (labels.Selector, error) {
	return labels.Parse(strings.ReplaceAll(o.Claims, "${name}", name))
}

// OwnerOfKind returns the entry for a kind, if there is one.
func OwnerOfKind(owners []Owner, apiVersion, kind string) (Owner, bool) {
	wanted := schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()
	if i := slices.IndexFunc(owners, func(o Owner) bool { return o.GroupKind() == wanted }); i >= 0 {
		return owners[i], true
	}
	return Owner{}, false
}

// Dependents returns a test for the claims that the garbage collector would delete after these owners:
// those that name one, directly or through a set. It goes by the references, which can outlast a change
// of a set's retention policy.
func Dependents(sets []*appsv1.StatefulSet, doomed func(metav1.OwnerReference) bool) func(*corev1.PersistentVolumeClaim) bool {
	through := map[types.UID]bool{}
	for _, set := range sets {
		through[set.UID] = slices.ContainsFunc(set.OwnerReferences, doomed)
	}
	return func(claim *corev1.PersistentVolumeClaim) bool {
		return slices.ContainsFunc(claim.OwnerReferences, func(o metav1.OwnerReference) bool { return doomed(o) || through[o.UID] })
	}
}

// Selected returns a test for the claims that an operator deletes after one of its objects, though they do not name it.
func Selected(entry Owner, objects ...metav1.Object) func(*corev1.PersistentVolumeClaim) bool {
	selectors := map[string][]labels.Selector{}
	for _, object := range objects {
		applies := entry.OnlyWith == nil || slices.ContainsFunc(object.GetFinalizers(), func(f string) bool {
			return slices.Contains(entry.OnlyWith, f)
		})
		if key, value, has := strings.Cut(entry.Unless, "="); has && object.GetAnnotations()[key] == value {
			continue
		}
		// A name that is no label value is in no label.
		if selector, err := entry.Selector(object.GetName()); entry.Claims != "" && applies && err == nil {
			selectors[object.GetNamespace()] = append(selectors[object.GetNamespace()], selector)
		}
	}
	return func(claim *corev1.PersistentVolumeClaim) bool {
		return slices.ContainsFunc(selectors[claim.Namespace], func(s labels.Selector) bool { return s.Matches(labels.Set(claim.Labels)) })
	}
}

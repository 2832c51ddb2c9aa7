package disks

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/internal/catalog"
)

// DataOwner returns the entry for a kind, if there is one.
func DataOwner(owners []catalog.DataOwner, apiVersion, kind string) (catalog.DataOwner, bool) {
	wanted := schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()
	if i := slices.IndexFunc(owners, func(o catalog.DataOwner) bool { return o.GroupKind() == wanted }); i >= 0 {
		return owners[i], true
	}
	return catalog.DataOwner{}, false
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
func Selected(entry catalog.DataOwner, objects ...metav1.Object) func(*corev1.PersistentVolumeClaim) bool {
	selectors := map[string][]labels.Selector{}
	for _, object := range objects {
		applies := entry.OnlyWith == nil || slices.ContainsFunc(object.GetFinalizers(), func(f string) bool { return slices.Contains(entry.OnlyWith, f) })
		// A name that is no label value is in no label.
		if selector, err := entry.Selector(object.GetName()); entry.Claims != "" && applies && err == nil {
			selectors[object.GetNamespace()] = append(selectors[object.GetNamespace()], selector)
		}
	}
	return func(claim *corev1.PersistentVolumeClaim) bool {
		return slices.ContainsFunc(selectors[claim.Namespace], func(s labels.Selector) bool { return s.Matches(labels.Set(claim.Labels)) })
	}
}

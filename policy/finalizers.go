package policy

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Finalizers returns an object's finalizers, with those in a namespace's spec.
func Finalizers(object metav1.Object) []string {
	all := object.GetFinalizers()
	if namespace, ok := object.(*corev1.Namespace); ok {
		all = slices.Concat(all, specFinalizers(namespace))
	}
	return all
}

func specFinalizers(namespace *corev1.Namespace) []string {
	var all []string
	for _, finalizer := range namespace.Spec.Finalizers {
		all = append(all, string(finalizer))
	}
	return all
}

func removedFinalizers(old, object metav1.Object) []string {
	removed := missing(old.GetFinalizers(), object.GetFinalizers())
	if old, namespace, ok := updated[*corev1.Namespace](Request{Old: old, Object: object}); ok {
		removed = append(removed, missing(specFinalizers(old), specFinalizers(namespace))...)
	}
	return removed
}

// missing returns what is in before and not in after, once each.
func missing(before, after []string) []string {
	if len(before) == 0 {
		return nil
	}
	return sets.List(sets.New(before...).Delete(after...))
}

// DiscoveryFails reports whether an API that does not answer keeps the namespace from being emptied.
func DiscoveryFails(namespace *corev1.Namespace) bool {
	return slices.ContainsFunc(namespace.Status.Conditions, func(c corev1.NamespaceCondition) bool {
		return c.Type == corev1.NamespaceDeletionDiscoveryFailure && c.Status == corev1.ConditionTrue
	})
}

// Finalizer says who is behind one. A Name that ends in "/" or "-" is a prefix.
type Finalizer struct {
	Name, Owner, Job string
	// Drains means that its owner stops a Node's pods before it lets the Node go.
	Drains bool
}

func (c Config) finalizerNamed(name string) (Finalizer, bool) {
	for _, known := range c.Finalizers {
		isPrefix := strings.HasSuffix(known.Name, "/") || strings.HasSuffix(known.Name, "-")
		if name == known.Name || isPrefix && strings.HasPrefix(name, known.Name) {
			return known, true
		}
	}
	return Finalizer{}, false
}

package ack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

// Object is one that has been read, and so has a UID to bind to.
type Object struct {
	kind *kinds.Kind
	metav1.Object
}

// Named reads every target before anything is written, so that a typing error changes nothing.
func Named(ctx context.Context, session *kube.Session, targets []kube.Target) ([]Object, error) {
	var objects []Object
	for _, target := range targets {
		object, err := session.Get(ctx, target)
		if err != nil {
			return nil, err
		}
		objects = append(objects, Object{target.Kind, object})
	}
	return objects, nil
}

// Selected reads the objects that a label selector matches. The namespace may be empty, for all.
func Selected(ctx context.Context, session *kube.Session, kind *kinds.Kind, namespace, selector string) ([]Object, error) {
	var objects []Object
	var unreadable error
	err := cluster.Each(ctx, session.Objects(kind, namespace).List, metav1.ListOptions{LabelSelector: selector},
		func(raw *unstructured.Unstructured) {
			object, err := kind.Typed(raw)
			objects, unreadable = append(objects, Object{kind, object}), errors.Join(unreadable, err)
		})
	if err = errors.Join(err, unreadable); err != nil || len(objects) > 0 {
		return objects, err
	}
	if kind.Namespaced && namespace != "" {
		return nil, fmt.Errorf("no %s in namespace %s matches %q", kind, namespace, selector)
	}
	return nil, fmt.Errorf("no %s matches %q", kind, selector)
}

// ForDataLoss returns the objects on which data loss is acknowledged for these. A set stands for its
// claims: it is gone by the time that they are deleted.
func ForDataLoss(ctx context.Context, session *kube.Session, objects []Object) (carriers []Object, err error) {
	byNamespace := map[string][]*corev1.PersistentVolumeClaim{}
	for _, object := range objects {
		set, isSet := object.Object.(*appsv1.StatefulSet)
		if !isSet {
			if !slices.Contains(policy.RisksOn(object.Object), policy.DataLoss) {
				return nil, fmt.Errorf("--data-loss takes a namespace, a StatefulSet, a PVC or a volume, and not %s",
					kinds.RefTo(object.Object).Noun())
			}
			carriers = append(carriers, object)
			continue
		}
		claims, listed := byNamespace[set.Namespace]
		if !listed {
			err := cluster.Each(ctx, session.Client.CoreV1().PersistentVolumeClaims(set.Namespace).List, metav1.ListOptions{},
				func(claim *corev1.PersistentVolumeClaim) { claims = append(claims, claim) })
			if err != nil {
				return nil, fmt.Errorf("finding the PVCs of %s: %w", kinds.RefTo(set).Noun(), err)
			}
			byNamespace[set.Namespace] = claims
		}
		for _, claim := range claims {
			if goesWith(set, claim) {
				carriers = append(carriers, Object{kinds.Claim, claim})
			}
		}
	}
	if len(carriers) == 0 {
		return nil, fmt.Errorf("%s has no PVCs of its own", kinds.RefTo(objects[0].Object).Noun())
	}
	seen := map[types.UID]bool{}
	return slices.DeleteFunc(carriers, func(object Object) (again bool) {
		again, seen[object.GetUID()] = seen[object.GetUID()], true
		return again
	}), nil
}

// goesWith leaves out a claim that the set only mounts, which others may share.
func goesWith(set *appsv1.StatefulSet, claim *corev1.PersistentVolumeClaim) bool {
	_, named := disks.Ordinal(set, claim.Name)
	return named || disks.Owns(set, claim)
}

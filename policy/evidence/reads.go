package evidence

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"atmostone.io/atmostone/policy"
)

const pageSize = 250

var (
	kruiseSets       = schema.GroupVersionResource{Group: policy.KruiseGroup, Version: "v1beta1", Resource: "statefulsets"}
	postgresClusters = schema.GroupVersionResource{Group: policy.PostgresGroup, Version: "v1", Resource: "clusters"}
)

func (c *Cluster) read(ctx context.Context, q policy.Question) policy.Answer {
	core, sets, get := c.typed.CoreV1(), c.typed.AppsV1().StatefulSets(q.Namespace), metav1.GetOptions{}
	switch q.Topic {
	case policy.TopicNode:
		return one(core.Nodes().Get(ctx, q.Name, get))
	case policy.TopicLease:
		return one(c.typed.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, q.Name, get))
	case policy.TopicNamespace:
		return one(core.Namespaces().Get(ctx, q.Name, get))
	case policy.TopicPod:
		return one(core.Pods(q.Namespace).Get(ctx, q.Name, get))
	case policy.TopicClaim:
		return one(core.PersistentVolumeClaims(q.Namespace).Get(ctx, q.Name, get))
	case policy.TopicVolume:
		return one(core.PersistentVolumes().Get(ctx, q.Name, get))
	case policy.TopicSet:
		return one(sets.Get(ctx, q.Name, get))
	case policy.TopicKruiseSet:
		return custom[appsv1.StatefulSet](c.dynamic.Resource(kruiseSets).Namespace(q.Namespace).Get(ctx, q.Name, get))
	case policy.TopicPostgres:
		return custom[policy.PostgresCluster](c.dynamic.Resource(postgresClusters).Namespace(q.Namespace).Get(ctx, q.Name, get))
	case policy.TopicPodsOnNode:
		return all(ctx, core.Pods("").List, fields.OneTermEqualSelector("spec.nodeName", q.Name), slimPod)
	case policy.TopicPodsWithClaims:
		return all(ctx, core.Pods(q.Namespace).List, fields.Everything(), slimPodWithClaims)
	case policy.TopicClaims:
		return all(ctx, core.PersistentVolumeClaims(q.Namespace).List, fields.Everything(), slimClaim)
	case policy.TopicSets:
		return all(ctx, sets.List, fields.Everything(), slimSet)
	case policy.TopicKruiseSets:
		return all(ctx, c.dynamic.Resource(kruiseSets).Namespace(q.Namespace).List, fields.Everything(), slimKruiseSet)
	case policy.TopicNodeLabels:
		return all(ctx, c.metadata.Resource(corev1.SchemeGroupVersion.WithResource("nodes")).List, fields.Everything(), slimNode)
	case policy.TopicWitness:
		return policy.Witnessed(c.witness.ask(ctx, q.Name))
	}
	return policy.Failed(fmt.Errorf("unknown topic %q", q.Topic))
}

// one answers with an object of a built-in type. Only the API server's own 404 says that it does not
// exist: one from a proxy on the way must not make a node Gone.
func one(object metav1.Object, err error) policy.Answer {
	switch {
	case err == nil:
		return policy.Found(object)
	case apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err):
		return policy.Found()
	}
	return policy.Failed(err)
}

// custom answers with a custom resource. A cluster that lacks the CRD simply has none.
func custom[T any, P pointerTo[T]](raw *unstructured.Unstructured, err error) policy.Answer {
	if apierrors.IsNotFound(err) {
		return policy.Found()
	}
	var object P
	if err == nil {
		object, err = convert[T, P](raw)
	}
	return one(object, err)
}

type pointerTo[T any] interface {
	*T
	metav1.Object
}

func convert[T any, P pointerTo[T]](raw *unstructured.Unstructured) (P, error) {
	object := P(new(T))
	return object, runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, object)
}

// all answers with a list. It holds only what keep returns, which may be nil. A missing CRD is an empty list.
func all[List, Item runtime.Object](
	ctx context.Context,
	list func(context.Context, metav1.ListOptions) (List, error),
	selector fields.Selector,
	keep func(Item) (metav1.Object, error),
) policy.Answer {
	var kept []metav1.Object
	err := Each(ctx, list, metav1.ListOptions{FieldSelector: selector.String(), Limit: pageSize}, func(item Item) error {
		object, err := keep(item)
		if object != nil {
			kept = append(kept, object)
		}
		return err
	})
	var page List
	if _, isCustom := runtime.Object(page).(*unstructured.UnstructuredList); err != nil && (!isCustom || !apierrors.IsNotFound(err)) {
		return policy.Failed(err)
	}
	return policy.Found(kept...)
}

// Each visits every item of a list, in pages of options.Limit. An item that visit keeps holds on to its whole page.
func Each[List, Item runtime.Object](
	ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error), options metav1.ListOptions, visit func(Item) error,
) error {
	for {
		page, err := list(ctx, options)
		if err != nil {
			return err
		}
		if err := meta.EachListItem(page, func(item runtime.Object) error { return visit(item.(Item)) }); err != nil {
			return err
		}
		if options.Continue, err = meta.NewAccessor().Continue(page); err != nil || options.Continue == "" {
			return err
		}
	}
}

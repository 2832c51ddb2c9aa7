package cluster

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

const (
	pageSize = 250
	// maxLists bounds the lists in flight, and so memory and the load on the API server. Its cache may send a list unpaged.
	maxLists = 4
)

func (c *Live) read(ctx context.Context, q policy.Query) ([]metav1.Object, error) {
	read := c.list
	if q.Name != "" {
		read = c.get
	}
	if q.Name != "" && !canExist(q.Name) || q.Namespace != "" && !canExist(q.Namespace) {
		return nil, nil
	}
	ctx, done := c.connections.watch(ctx)
	defer done()
	switch objects, err := read(ctx, q); {
	case err == nil:
		return objects, nil
	case q.Name != "" && isGone(err), q.Kind.Custom && c.hasNoCRD(ctx, q, err):
		return nil, nil
	default:
		return nil, err
	}
}

// hasNoCRD reads the error of a read. A missing CRD gives a plain 404, but RBAC answers first, so a 403 needs a look at discovery.
func (c *Live) hasNoCRD(ctx context.Context, q policy.Query, err error) bool {
	if resource := cmp.Or(q.Resource, q.Kind.Resource()); apierrors.IsForbidden(err) {
		err = c.client.Get().AbsPath("/apis", resource.Group, resource.Version).Do(ctx).Error()
	}
	return apierrors.IsNotFound(err)
}

func (c *Live) get(ctx context.Context, q policy.Query) ([]metav1.Object, error) {
	raw, err := fetch(ctx, q.Kind, c.request(q).Name(q.Name))
	if err != nil {
		return nil, err
	}
	object, err := typed(q.Kind, raw)
	return []metav1.Object{object}, err
}

// list holds only what the rules read of each item.
func (c *Live) list(ctx context.Context, q policy.Query) (kept []metav1.Object, err error) {
	if err := c.lists.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("too many lists are in flight: %w", err)
	}
	defer c.lists.Release(1)
	kind, options := q.Kind, metav1.ListOptions{Limit: pageSize, LabelSelector: q.Selector}
	if kind == kinds.Pod {
		// etcd has no index, and would go through every pod. The API server's own cache has one.
		options.ResourceVersion = "0"
	}
	if q.Node != "" {
		options.FieldSelector = fields.OneTermEqualSelector("spec.nodeName", q.Node).String()
	}
	pages := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if kind.ListsMetadata {
			return c.metadata.Resource(cmp.Or(q.Resource, kind.Resource())).Namespace(q.Namespace).List(ctx, options)
		}
		return fetch(ctx, q.Kind, c.request(q).SpecificallyVersionedParams(&options, scheme.ParameterCodec, corev1.SchemeGroupVersion))
	}
	var malformed error
	err = Each(ctx, pages, options, func(item runtime.Object) {
		object, err := typed(kind, item)
		if pod, isPod := object.(*corev1.Pod); err != nil {
			malformed = err
		} else if !isPod || q.Node != "" || len(disks.Mounted(&pod.Spec)) > 0 {
			kept = append(kept, kind.Slim(object))
		}
	})
	return kept, cmp.Or(err, malformed)
}

func (c *Live) request(q policy.Query) *rest.Request {
	resource, root, namespace := q.Kind.Resource(), "/apis", cmp.Or(q.Kind.Home, q.Namespace)
	if resource.Group == "" {
		root = "/api"
	}
	return c.client.Get().AbsPath(root, resource.Group, resource.Version).
		NamespaceIfScoped(namespace, namespace != "").Resource(resource.Resource)
}

// fetch reads a built-in kind as protobuf, which costs both sides the least.
func fetch(ctx context.Context, kind *kinds.Kind, request *rest.Request) (runtime.Object, error) {
	if !kind.Custom {
		return request.Do(ctx).Get()
	}
	result := request.SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	return runtime.Decode(unstructured.UnstructuredJSONScheme, body)
}

func typed(kind *kinds.Kind, object runtime.Object) (metav1.Object, error) {
	if raw, ok := object.(*unstructured.Unstructured); ok {
		return kind.Typed(raw)
	}
	return meta.Accessor(object)
}

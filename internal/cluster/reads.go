package evidence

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

	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

const (
	pageSize = 250
	// maxLists bounds the lists in flight, and so memory and the load on the API server. Its cache may send a list unpaged.
	maxLists = 4
)

func (c *Cluster) read(ctx context.Context, q facts.Question) facts.Answer {
	if q.Topic == facts.TopicWitness {
		return facts.Observed(machine.Observation{Source: machine.Witness, Reading: c.witness.ask(ctx, q.Name)})
	}
	// The server has a source of its own for this.
	if q.Topic == facts.TopicPower {
		return facts.Found()
	}
	kind := kinds.ReadBy(q.Topic)
	if kind == nil {
		return facts.Failed(fmt.Errorf("unknown topic %q", q.Topic))
	}
	read := c.list
	if q.Topic == kind.One {
		read = c.get
	}
	if q.Topic == kind.One && !CanExist(q.Name) || q.Namespace != "" && !CanExist(q.Namespace) {
		return facts.Found()
	}
	ctx, done := c.connections.watch(ctx)
	objects, err := read(ctx, kind, q)
	done()
	switch {
	case err == nil:
		return facts.Found(objects...)
	// Only the API server's own 404 says that an object does not exist: one from a proxy on the way must
	// not make a node Gone. A missing CRD gives a plain one.
	case apierrors.IsNotFound(err) && (kind.Custom || q.Topic == kind.One && !apierrors.IsUnexpectedServerError(err)):
		return facts.Found()
	}
	return facts.Failed(err)
}

// CanExist reports whether an object could have the name. Kubernetes does not check those in a volumeName or a claimRef,
// and the client fails on a bad one for ever.
func CanExist(name string) bool { return name != "" && rest.IsValidPathSegmentName(name) == nil }

func (c *Cluster) get(ctx context.Context, kind *kinds.Kind, q facts.Question) ([]metav1.Object, error) {
	raw, err := fetch(ctx, kind, c.request(kind, q).Name(q.Name))
	if err != nil {
		return nil, err
	}
	object, err := typed(kind, raw)
	return []metav1.Object{object}, err
}

// list holds only what the rules read of each item.
func (c *Cluster) list(ctx context.Context, kind *kinds.Kind, q facts.Question) (kept []metav1.Object, err error) {
	if err := c.lists.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("too many lists are in flight: %w", err)
	}
	defer c.lists.Release(1)
	options := metav1.ListOptions{Limit: pageSize, LabelSelector: q.Selector}
	if kind == kinds.Pod {
		// etcd has no index, and would go through every pod. The API server's own cache has one.
		options.ResourceVersion = "0"
	}
	if q.Topic == kind.OnNode {
		options.FieldSelector = fields.OneTermEqualSelector("spec.nodeName", q.Name).String()
	}
	pages := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if kind.ListsMetadata {
			return c.metadata.Resource(cmp.Or(q.Resource, kind.Resource())).List(ctx, options)
		}
		return fetch(ctx, kind, c.request(kind, q).SpecificallyVersionedParams(&options, scheme.ParameterCodec, corev1.SchemeGroupVersion))
	}
	err = Each(ctx, pages, options, func(item runtime.Object) error {
		object, err := typed(kind, item)
		if pod, ok := object.(*corev1.Pod); err != nil || ok && q.Topic == kind.All && len(disks.Mounted(&pod.Spec)) == 0 {
			return err
		}
		kept = append(kept, kind.Slim(object))
		return nil
	})
	return kept, err
}

func (c *Cluster) request(kind *kinds.Kind, q facts.Question) *rest.Request {
	resource, root, namespace := kind.Resource(), "/apis", cmp.Or(kind.Home, q.Namespace)
	if resource.Group == "" {
		root = "/api"
	}
	return c.client.Get().AbsPath(root, resource.Group, resource.Version).NamespaceIfScoped(namespace, namespace != "").Resource(resource.Resource)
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
		options.ResourceVersion = ""
		if options.Continue, err = meta.NewAccessor().Continue(page); err != nil || options.Continue == "" {
			return err
		}
	}
}

package policy

import (
	"context"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/kinds"
)

// View is the cluster as one review sees it: at one time, and with each object read once. It is for one goroutine.
type View struct {
	ctx      context.Context
	cluster  Cluster
	now      time.Time
	reads    map[Query]*read
	failures []Failure
	// home is a namespace whose read goes out with the next one.
	home string
}

type Failure struct {
	Query Query
	Err   error
}

// read has its result once done is closed.
type read struct {
	done    chan struct{}
	objects []metav1.Object
	err     error
}

// NewView reads nothing yet. The context bounds all of its reads.
func NewView(ctx context.Context, cluster Cluster, now time.Time) *View {
	return &View{ctx: ctx, cluster: cluster, now: now, reads: map[Query]*read{}}
}

func (v *View) Now() time.Time { return v.now }

// Failures returns the failed reads that somebody asked for, in that order.
func (v *View) Failures() []Failure { return v.failures }

// Prefetch starts the read of an object, so that it goes out together with the next one.
func (v *View) Prefetch(kind *kinds.Kind, namespace, name string) {
	if name != "" {
		v.prefetch(Query{Kind: kind, Namespace: namespace, Name: name})
	}
}

func (v *View) prefetch(q Query) {
	if v.reads[q] == nil {
		go v.newRead(q)()
	}
}

// newRead notes the read, and returns the function that makes it.
func (v *View) newRead(q Query) func() {
	r := &read{done: make(chan struct{})}
	v.reads[q] = r
	return func() {
		defer close(r.done)
		r.objects, r.err = v.cluster.Read(v.ctx, q)
	}
}

// List returns what a query selects.
func List[T metav1.Object](v *View, q Query) (objects []T, err error) {
	v.Prefetch(kinds.Namespace, "", v.home)
	if v.reads[q] == nil {
		v.newRead(q)()
	}
	r := v.reads[q]
	<-r.done
	// Lists that differ only in their selectors fail as one.
	if r.err != nil && !slices.ContainsFunc(v.failures, func(f Failure) bool { return f.Query.String() == q.String() }) {
		v.failures = append(v.failures, Failure{q, r.err})
	}
	for _, object := range r.objects {
		objects = append(objects, object.(T))
	}
	return objects, r.err
}

// All returns the objects of a kind in a namespace.
func All[T metav1.Object](v *View, kind *kinds.Kind, namespace string) ([]T, error) {
	return List[T](v, Query{Kind: kind, Namespace: namespace})
}

// Get returns one object, or nil and no error if it does not exist.
func Get[T metav1.Object](v *View, kind *kinds.Kind, namespace, name string) (object T, err error) {
	if name == "" {
		return object, nil
	}
	found, err := List[T](v, Query{Kind: kind, Namespace: namespace, Name: name})
	if len(found) > 0 {
		object = found[0]
	}
	return object, err
}

// fromList returns a getter for many objects of a kind that has no namespace. Its first call lists them all.
func fromList[T metav1.Object](v *View, kind *kinds.Kind) func(name string) (T, error) {
	get := fromClusterList[T](v, kind)
	return func(name string) (T, error) { return get("", name) }
}

// fromClusterList is [fromList] for a kind that has namespaces.
func fromClusterList[T metav1.Object](v *View, kind *kinds.Kind) func(namespace, name string) (T, error) {
	index := sync.OnceValues(func() (map[kinds.Ref]T, error) {
		objects, err := All[T](v, kind, "")
		byName := map[kinds.Ref]T{}
		for _, object := range objects {
			byName[kind.Ref(object.GetNamespace(), object.GetName())] = object
		}
		return byName, err
	})
	return func(namespace, name string) (T, error) {
		byName, err := index()
		return byName[kind.Ref(namespace, name)], err
	}
}

func (v *View) Pod(namespace, name string) (*corev1.Pod, error) {
	return Get[*corev1.Pod](v, kinds.Pod, namespace, name)
}

func (v *View) Namespace(name string) (*corev1.Namespace, error) {
	return Get[*corev1.Namespace](v, kinds.Namespace, "", name)
}

func (v *View) Claim(namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	return Get[*corev1.PersistentVolumeClaim](v, kinds.Claim, namespace, name)
}

func (v *View) Volume(name string) (*corev1.PersistentVolume, error) {
	return Get[*corev1.PersistentVolume](v, kinds.Volume, "", name)
}

// SetOf returns the StatefulSet that controls the pod, if one does.
func (v *View) SetOf(pod *corev1.Pod) (*appsv1.StatefulSet, error) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return nil, nil
	}
	kind := kinds.Named(groupKind(*owner))
	if kind != kinds.Set && kind != kinds.KruiseSet {
		return nil, nil
	}
	set, err := Get[*appsv1.StatefulSet](v, kind, pod.Namespace, owner.Name)
	if set == nil || set.UID != owner.UID {
		return nil, err
	}
	return set, nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"atmostone.io/atmostone/e2e/internal/controlplane"
)

// silence is how long a node may say nothing before it counts as unreachable. Real clusters allow about a minute.
const silence = 10 * time.Second

// nodes stands in for the scheduler and the kubelets, which would need root. It runs no containers.
type nodes struct {
	admin kubernetes.Interface
	stop  func()

	mu      sync.Mutex
	live    []kubelet
	lastErr error
}

// kubelet speaks for one node, under that node's own identity.
type kubelet struct {
	name   string
	client kubernetes.Interface
}

func startNodes(ctx context.Context, cluster *controlplane.ControlPlane, names ...string) (*nodes, error) {
	n := &nodes{admin: cluster.Client}
	for _, name := range names {
		client, err := kubernetes.NewForConfig(cluster.As("system:node:"+name, "system:nodes"))
		if err != nil {
			return nil, err
		}
		k := kubelet{name: name, client: client}
		if err := k.register(ctx); err != nil {
			return nil, fmt.Errorf("registering %s: %w", name, err)
		}
		n.live = append(n.live, k)
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(ctx, n.sync, 500*time.Millisecond) })
	n.stop = func() {
		cancel()
		running.Wait()
	}
	return n, nil
}

func (n *nodes) silence(name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.live = slices.DeleteFunc(n.live, func(k kubelet) bool { return k.name == name })
}

// trouble describes the last round. A round that fails, usually on a conflict, is made good by the next.
func (n *nodes) trouble() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return fmt.Sprint("the kubelets' last error: ", n.lastErr)
}

func (n *nodes) sync(ctx context.Context) {
	n.mu.Lock()
	defer n.mu.Unlock()
	pods, err := n.admin.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		n.lastErr = err
		return
	}
	var errs []error
	for i, k := range n.live {
		errs = append(errs, k.heartbeat(ctx))
		for _, pod := range pods.Items {
			switch {
			case pod.Spec.NodeName == k.name:
				errs = append(errs, k.tend(ctx, &pod))
			case pod.Spec.NodeName == "" && i == 0:
				binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: k.name}}
				errs = append(errs, n.admin.CoreV1().Pods(pod.Namespace).Bind(ctx, binding, metav1.CreateOptions{}))
			}
		}
	}
	n.lastErr = errors.Join(errs...)
}

// register gives the node no address, so the guard's witness has nothing to dial.
func (k kubelet) register(ctx context.Context) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: k.name}}
	if _, err := k.client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return err
	}
	_, err := k.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Create(ctx, k.lease(""), metav1.CreateOptions{})
	return err
}

func (k kubelet) lease(resourceVersion string) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: k.name, ResourceVersion: resourceVersion},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &k.name, LeaseDurationSeconds: new(int32(silence.Seconds())), RenewTime: new(metav1.NowMicro()),
		},
	}
}

func (k kubelet) heartbeat(ctx context.Context) error {
	leases := k.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	old, err := leases.Get(ctx, k.name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if _, err := leases.Update(ctx, k.lease(old.ResourceVersion), metav1.UpdateOptions{}); err != nil {
		return err
	}
	node, err := k.client.CoreV1().Nodes().Get(ctx, k.name, metav1.GetOptions{})
	if err != nil || len(node.Status.Conditions) == 1 && node.Status.Conditions[0].Status == corev1.ConditionTrue {
		return err
	}
	node.Status.Conditions = []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now()},
	}
	_, err = k.client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	return err
}

// tend reports a new pod as running, and confirms that a terminating one has stopped.
func (k kubelet) tend(ctx context.Context, pod *corev1.Pod) error {
	pods := k.client.CoreV1().Pods(pod.Namespace)
	if pod.DeletionTimestamp != nil {
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		})
	}
	if pod.Status.Phase != corev1.PodPending {
		return nil
	}
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = append(pod.Status.Conditions,
		corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
	for _, c := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Image: c.Image, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
		})
	}
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

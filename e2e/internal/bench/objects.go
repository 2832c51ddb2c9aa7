package bench

import (
	_ "embed"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// What an API server allocates depends on the size of an object, so these are as full as real ones.
var (
	//go:embed data/pod.yaml
	podYAML []byte
	//go:embed data/node.yaml
	nodeYAML []byte

	podTemplate  = mustDecode[corev1.Pod](podYAML)
	nodeTemplate = mustDecode[corev1.Node](nodeYAML)
)

func mustDecode[T any](text []byte) *T {
	object := new(T)
	if err := yaml.UnmarshalStrict(text, object); err != nil {
		panic(err)
	}
	return object
}

// statelessPod is a Deployment's pod.
func statelessPod(name, node string) *corev1.Pod {
	pod := podTemplate.DeepCopy()
	pod.Name, pod.Spec.NodeName = name, node
	pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "7c9f8d6b5"
	pod.OwnerReferences = ownedBy("ReplicaSet")
	return pod
}

// memberPod is a StatefulSet's pod.
func memberPod(name, node string) *corev1.Pod {
	pod := podTemplate.DeepCopy()
	pod.Name, pod.Spec.NodeName = name, node
	pod.Labels[appsv1.StatefulSetPodNameLabel] = name
	pod.OwnerReferences = ownedBy("StatefulSet")
	return pod
}

func ownedBy(kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{
		APIVersion: "apps/v1", Kind: kind, Name: "orders", UID: "5b1c2f0e-7d3a-4c58-9e41-0a6f8b2d7c93",
		Controller: new(true), BlockOwnerDeletion: new(true),
	}}
}

func nodeName(i int) string { return fmt.Sprintf("node-%04d", i) }

// newNode has had this Ready status for seven minutes. It has no address, so the witness dials nothing.
func newNode(name string, ready corev1.ConditionStatus) *corev1.Node {
	node := nodeTemplate.DeepCopy()
	node.Name, node.Labels[corev1.LabelHostname] = name, name
	node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
		Type: corev1.NodeReady, Status: ready, LastTransitionTime: metav1.NewTime(time.Now().Add(-7 * time.Minute)),
	})
	return node
}

// podStatus is what a kubelet reports. Conditions up to and including reached are true.
func podStatus(phase corev1.PodPhase, reached corev1.PodConditionType) corev1.PodStatus {
	now := metav1.Now()
	status := corev1.PodStatus{Phase: phase, StartTime: &now, HostIP: "192.0.2.7", PodIP: "198.51.100.23"}
	holds := corev1.ConditionTrue
	for _, condition := range []corev1.PodConditionType{
		corev1.PodScheduled, corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady,
	} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: condition, Status: holds, LastTransitionTime: now})
		if condition == reached {
			holds = corev1.ConditionFalse
		}
	}
	container := corev1.ContainerStatus{
		Name: podTemplate.Spec.Containers[0].Name, Image: podTemplate.Spec.Containers[0].Image, Ready: reached == corev1.PodReady,
		ContainerID: "containerd://3f1d9c7a5b2e48f0a6c4d8e1b7f3a9c5d2e6f0b4a8c1d5e9f3b7a2c6d0e4f8b1",
	}
	switch phase {
	case corev1.PodPending:
		container.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	case corev1.PodRunning:
		container.State.Running = &corev1.ContainerStateRunning{StartedAt: now}
	default:
		container.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: now, FinishedAt: now}
	}
	status.ContainerStatuses = []corev1.ContainerStatus{container}
	return status
}

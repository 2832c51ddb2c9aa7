package policy

import (
	"slices"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/kinds"
)

// FenceAnnotation on a CloudNativePG Cluster is a JSON list of the instances that are asked to shut
// Postgres down. Each instance applies it from inside its pod, so it is a request and not proof.
const FenceAnnotation = "cnpg.io/fencedInstances"

const (
	allInstances = "*"
	clusterLabel = "cnpg.io/cluster"
)

// fenceOf returns the names in the annotation, and false if it is neither empty nor a list of strings.
func fenceOf(c *kinds.PostgresCluster) ([]string, bool) {
	if c == nil || c.Annotations[FenceAnnotation] == "" {
		return nil, true
	}
	var items []*string
	if json.Unmarshal([]byte(c.Annotations[FenceAnnotation]), &items) != nil || items == nil || slices.Contains(items, nil) {
		return nil, false
	}
	var fenced []string
	for _, item := range items {
		fenced = append(fenced, *item)
	}
	return fenced, true
}

// fencedInstances is the fence with "*" spelt out.
func fencedInstances(c *kinds.PostgresCluster) []string {
	fenced, _ := fenceOf(c)
	if slices.Contains(fenced, allInstances) {
		fenced = append(missing(fenced, []string{allInstances}), c.Status.InstanceNames...)
	}
	return fenced
}

// PostgresClusterOf returns the name of the Cluster that the pod is an instance of, or "".
func PostgresClusterOf(pod *corev1.Pod) string {
	switch owner := metav1.GetControllerOfNoCopy(pod); {
	case owner == nil:
		return pod.Labels[clusterLabel]
	case groupKind(*owner) == kinds.Postgres.GroupKind():
		return owner.Name
	}
	// A pod of some other controller does not obey the fence, whatever its labels say.
	return ""
}

// IsFenced reports whether the pod is a Postgres instance that its Cluster has asked to shut down.
func IsFenced(view *View, pod *corev1.Pod) bool {
	name := PostgresClusterOf(pod)
	if name == "" {
		return false
	}
	cluster, _ := Get[*kinds.PostgresCluster](view, kinds.Postgres, pod.Namespace, name)
	fenced, _ := fenceOf(cluster)
	return slices.Contains(fenced, pod.Name) || slices.Contains(fenced, allInstances)
}

package policy

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"atmostone.io/atmostone/policy/kinds"
)

// OverdueAfter is how long past its deletionTimestamp a pod may be before it counts as stuck.
const OverdueAfter = 30 * time.Second

// GuardLabel is the marker that users set themselves.
const GuardLabel = "atmostone.io/guard"

// Marker is a label that makes a pod a member.
type Marker struct {
	Key string
	// Value is the value that the label must have. Empty means any.
	Value string
}

func (m Marker) String() string {
	if m.Value == "" {
		return m.Key
	}
	return m.Key + "=" + m.Value
}

func (m Marker) on(pod *corev1.Pod) bool {
	value, ok := pod.Labels[m.Key]
	return ok && (m.Value == "" || m.Value == value)
}

// HasMarker reports whether a label with this key can make a pod a member.
func (c Config) HasMarker(key string) bool {
	return slices.ContainsFunc(c.Markers, func(m Marker) bool { return m.Key == key })
}

// IsMember reports whether the pod's name is an identity, which at most one pod may hold.
func (c Config) IsMember(pod *corev1.Pod) bool {
	return c.HasMemberOwner(pod) || slices.ContainsFunc(c.Markers, func(m Marker) bool { return m.on(pod) })
}

// HasMemberOwner reports whether the pod has a controller that gives its name to the next pod.
func (c Config) HasMemberOwner(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && c.isMemberKind(*owner)
}

func (c Config) isMemberKind(owner metav1.OwnerReference) bool {
	return slices.Contains(c.Owners, groupKind(owner))
}

func groupKind(owner metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
}

// lostMarks names what made old a member and is missing from updated.
func (c Config) lostMarks(old, updated *corev1.Pod) []string {
	var lost []string
	if c.HasMemberOwner(old) && !c.HasMemberOwner(updated) {
		lost = append(lost, "its owner")
	}
	for _, marker := range c.Markers {
		if marker.on(old) && !marker.on(updated) {
			lost = append(lost, "the label "+marker.Key)
		}
	}
	return lost
}

// MayBeRunning reports whether the pod has a node and has not been seen to finish.
func MayBeRunning(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && !finished(pod)
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// AwaitsOnlyFinalizers reports whether the pod's delete no longer waits for its kubelet.
func AwaitsOnlyFinalizers(pod *corev1.Pod) bool {
	return isZero(pod.DeletionGracePeriodSeconds)
}

// Overdue reports whether the object is terminating and well past its deadline.
func Overdue(object metav1.Object, now time.Time) bool {
	deadline := object.GetDeletionTimestamp()
	return deadline != nil && now.Sub(deadline.Time) > OverdueAfter
}

// MembersOn returns the members on a node that may be running, outside the exempt namespaces.
func (c Config) MembersOn(view *View, node string) ([]*corev1.Pod, error) {
	pods, err := List[*corev1.Pod](view, Query{Kind: kinds.Pod, Node: node})
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return !c.IsMember(pod) || !MayBeRunning(pod) || c.Exempt(pod.Namespace)
	}), err
}

func isZero(seconds *int64) bool {
	return seconds != nil && *seconds == 0
}

// OrdinaryLabels returns the labels that Deployments, Jobs and DaemonSets put on their pods, but for those
// of controllers that are among the owners. A pod with one is a member only by a marker.
func (c Config) OrdinaryLabels() (keys []string) {
	for key, controller := range map[string]schema.GroupKind{
		appsv1.DefaultDeploymentUniqueLabelKey: {Group: appsv1.GroupName, Kind: "ReplicaSet"},
		"batch.kubernetes.io/job-name":         {Group: "batch", Kind: "Job"},
		"pod-template-generation":              {Group: appsv1.GroupName, Kind: "DaemonSet"},
	} {
		if !slices.Contains(c.Owners, controller) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// memberSelectors together select every pod that can be a member, and none of a Deployment, a Job or a
// DaemonSet that has no marker.
func (c Config) memberSelectors() (selectors []string) {
	var unmarked []string
	for _, marker := range c.Markers {
		selectors = append(selectors, marker.String())
		if marker.Value != "" {
			unmarked = append(unmarked, marker.Key+"!="+marker.Value)
		} else {
			unmarked = append(unmarked, "!"+marker.Key)
		}
	}
	for _, key := range c.OrdinaryLabels() {
		unmarked = append(unmarked, "!"+key)
	}
	return append(selectors, strings.Join(unmarked, ","))
}

func PodReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

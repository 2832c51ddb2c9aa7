package release

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

func isOutOfService(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeOutOfService }

func stamp(taint corev1.Taint) string {
	if taint.TimeAdded == nil {
		return ""
	}
	return taint.TimeAdded.UTC().Format(time.RFC3339)
}

func (s survey) addTaint(reason string, dryRun bool) kube.NodePatch {
	taint := machine.OutOfService()
	taint.TimeAdded = &metav1.Time{Time: s.now}
	record := []string{stamp(taint)}
	for _, pod := range s.members {
		if m := s.memberOf(pod); m.comesBack {
			record = append(record, m.ref.String())
		}
	}
	annotations := map[string]*string{policy.ReleasedKey: new(strings.Join(record, " ")), policy.ReleaseReasonKey: nil}
	if reason != "" {
		annotations[policy.ReleaseReasonKey] = &reason
	}
	return kube.NodePatch{Taints: append(slices.Clone(s.node.Node.Spec.Taints), taint), Annotations: annotations, DryRun: dryRun}
}

func (s survey) liftTaint(dryRun bool) kube.NodePatch {
	return kube.NodePatch{
		Taints:      slices.DeleteFunc(slices.Clone(s.node.Node.Spec.Taints), isOutOfService),
		Annotations: map[string]*string{policy.ReleasedKey: nil, policy.ReleaseReasonKey: nil},
		DryRun:      dryRun,
	}
}

// toFollow returns the members that are on the node, and those that were when this taint was added.
func (s survey) toFollow() []member {
	byName := map[string]member{}
	record := strings.Fields(s.node.Node.Annotations[policy.ReleasedKey])
	if len(record) > 0 && slices.ContainsFunc(s.node.Node.Spec.Taints, func(t corev1.Taint) bool {
		return isOutOfService(t) && stamp(t) == record[0]
	}) {
		for _, recorded := range record[1:] {
			if namespace, name, ok := strings.Cut(recorded, "/"); ok {
				ref := kinds.Pod.Ref(namespace, name)
				byName[recorded] = member{ref: ref, comesBack: true}
			}
		}
	}
	for _, pod := range s.members {
		byName[kinds.RefTo(pod).String()] = s.memberOf(pod)
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b member) int { return strings.Compare(a.ref.String(), b.ref.String()) })
}

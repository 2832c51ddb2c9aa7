package policy

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"atmostone.io/atmostone/policy/runbook"
)

// ZoneConflict explains why a pod that waits for a node can run only where its volume is. It returns
// false if the pod is scheduled, or the volume can be reached from anywhere.
func (f *Facts) ZoneConflict(pod *corev1.Pod, volume *corev1.PersistentVolume) (runbook.Runbook, bool) {
	affinity := volume.Spec.NodeAffinity
	if pod.Spec.NodeName != "" || finished(pod) || affinity == nil || affinity.Required == nil {
		return runbook.Runbook{}, false
	}
	place, selector := describePlace(affinity.Required)
	facts := []string{fmt.Sprintf("%s is Pending, and its volume is tied to %s.", RefTo(pod), place)}
	if nodes, err := list[*corev1.Node](f, Question{Topic: TopicNodeLabels}); err == nil {
		required, inside := nodeaffinity.NewLazyErrorNodeSelector(affinity.Required), 0
		for _, node := range nodes {
			// A term that does not parse matches no node, for the scheduler too.
			if ok, _ := required.Match(node); ok {
				inside++
			}
		}
		facts = append(facts, fmt.Sprintf("The cluster has %s there and %d outside it.", runbook.Count(inside, "node"), len(nodes)-inside))
	}
	facts = append(facts,
		"Recreating the pod changes nothing: it can run only where its disk is.",
		"A StorageClass with WaitForFirstConsumer helps new volumes only.")
	show := []string{"get", "nodes", "--show-labels"}
	if selector != "" {
		show = []string{"get", "nodes", "-l", selector}
	}
	step := runbook.Do("The safe way: add capacity in "+place+", with a new node or room on one of these:", runbook.Kubectl("", show...))
	return runbook.Runbook{Facts: facts, Steps: []runbook.Step{step}}, true
}

// describePlace puts a node affinity into words and, where one can say the same, a label selector.
func describePlace(required *corev1.NodeSelector) (place, selector string) {
	terms := required.NodeSelectorTerms
	if len(terms) != 1 || len(terms[0].MatchFields) > 0 || len(terms[0].MatchExpressions) == 0 {
		return "the nodes that its node affinity selects", ""
	}
	var places, selectors []string
	for _, expression := range terms[0].MatchExpressions {
		if expression.Operator != corev1.NodeSelectorOpIn {
			return "the nodes that its node affinity selects", ""
		}
		// The key's last word is the kind of place: zone, region, hostname.
		kind := expression.Key[strings.LastIndexAny(expression.Key, "/.")+1:]
		places = append(places, fmt.Sprintf("%s %s (%s)", kind, strings.Join(expression.Values, " or "), expression.Key))
		selectors = append(selectors, fmt.Sprintf("%s in (%s)", expression.Key, strings.Join(expression.Values, ",")))
	}
	return runbook.List(places), strings.Join(selectors, ",")
}

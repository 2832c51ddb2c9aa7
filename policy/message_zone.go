package policy

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// ZoneConflict explains why a pod that waits for a node can run only where its volume is. It returns
// false if the pod is scheduled, or the volume can be reached from anywhere.
func ZoneConflict(view *View, pod *corev1.Pod, volume *corev1.PersistentVolume) (runbook.Runbook, bool) {
	affinity := volume.Spec.NodeAffinity
	if pod.Spec.NodeName != "" || finished(pod) || affinity == nil || affinity.Required == nil {
		return runbook.Runbook{}, false
	}
	place, selector := describePlace(affinity.Required)
	sentences := []string{fmt.Sprintf("%s is Pending, and its volume is tied to %s.", kinds.RefTo(pod), place)}
	if nodes, err := All[*corev1.Node](view, kinds.Node, ""); err == nil {
		required, inside := nodeaffinity.NewLazyErrorNodeSelector(affinity.Required), 0
		for _, node := range nodes {
			// A term that does not parse matches no node, for the scheduler too.
			if ok, _ := required.Match(node); ok {
				inside++
			}
		}
		sentences = append(sentences, fmt.Sprintf("The cluster has %s there and %d outside it.",
			runbook.Count(inside, "node"), len(nodes)-inside))
	}
	sentences = append(sentences,
		"Recreating the pod changes nothing: it can run only where its disk is.",
		"A StorageClass with WaitForFirstConsumer helps new volumes only.")
	show := kinds.Node.List("--show-labels")
	if selector != "" {
		show = kinds.Node.List("-l", selector)
	}
	cure := "To get the pod running, add a node in " + place + ", or make room on one of these:"
	if TiedToOneMachine(volume) {
		cure = "To get the pod running, bring back the one machine that has its disk, or make room on it. If it is gone, so is the data:"
	}
	return runbook.Runbook{Facts: sentences, Steps: []runbook.Step{runbook.Do(cure, show)}}, true
}

// TiedToOneMachine recognises a local disk. CSI drivers for those use a key of their own, such as topology.topolvm.io/node.
func TiedToOneMachine(volume *corev1.PersistentVolume) bool {
	affinity := volume.Spec.NodeAffinity
	return affinity != nil && affinity.Required != nil &&
		slices.ContainsFunc(affinity.Required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
			return len(term.MatchFields) > 0 || slices.ContainsFunc(term.MatchExpressions, func(e corev1.NodeSelectorRequirement) bool {
				return slices.Contains([]string{"hostname", "node", "nodename"}, kindOfPlace(e.Key))
			})
		})
}

// kindOfPlace is a topology key's last word: zone, region, hostname.
func kindOfPlace(key string) string {
	return key[strings.LastIndexAny(key, "/.")+1:]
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
		places = append(places, fmt.Sprintf("%s %s (%s)", kindOfPlace(expression.Key), strings.Join(expression.Values, " or "),
			expression.Key))
		selectors = append(selectors, fmt.Sprintf("%s in (%s)", expression.Key, strings.Join(expression.Values, ",")))
	}
	return runbook.List(places), strings.Join(selectors, ",")
}

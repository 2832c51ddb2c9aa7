package registration

import (
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

// podTraffic keeps the busy paths cheap. Each entry whose rules and selector match makes the API server
// convert the pod for CEL, so the pods of Deployments, Jobs and DaemonSets meet none unless they have a marker.
func (t terms) podTraffic() []traffic {
	var all []traffic
	add := func(selector metav1.LabelSelector, each ...traffic) {
		for _, traffic := range each {
			traffic.selector = selector
			all = append(all, traffic)
		}
	}
	for i, marker := range t.Markers {
		// A pod with several markers belongs to the first, so that it is judged and counted once.
		firstMarker := func(pod expr) expr { return and(marked(pod, marker), not(markedByAny(pod, t.Markers[:i]))) }
		number, member := strconv.Itoa(i+1), firstMarker(oldObject)
		if i == 0 { // The docs show these names.
			add(selectMarker(marker), t.podDeletes("force-delete", member),
				t.podUpdates("pod-update", member, "pods"), t.podUpdates("pod-status-1", member, "pods/status"))
		} else { // One pair for both resources keeps the registration within what kubectl apply can hold.
			add(selectMarker(marker), t.podDeletes("force-delete-"+number, member), t.podUpdates("pod-status-"+number, member, "pods", "pods/status"))
		}
		add(selectMarker(marker), traffic{
			name:  "pod-create-" + number,
			rules: onCreate.of(kinds.Pod),
			judged: and(or(specGraceZero(newObject), and(acknowledged(newObject, policy.TwoWriters.Key()), t.person())),
				firstMarker(newObject), t.inGuardedNamespace()),
		})
	}
	owned, suffix := and(t.owned(oldObject), not(markedByAny(oldObject, t.Markers))), "-owned"
	if len(t.Markers) == 0 {
		suffix = ""
	}
	add(t.selectUnmarked(), t.podDeletes("force-delete"+suffix, owned), t.podUpdates("pod-update"+suffix, owned, "pods"))
	return append(all, t.evictions())
}

// selectUnmarked selects the pods that only their owner can make members.
func (t terms) selectUnmarked() (selector metav1.LabelSelector) {
	markers := slices.Clone(t.Markers)
	for _, key := range t.OrdinaryLabels() {
		markers = append(markers, policy.Marker{Key: key})
	}
	for _, marker := range markers {
		selector.MatchExpressions = append(selector.MatchExpressions, without(marker))
	}
	return selector
}

func without(marker policy.Marker) metav1.LabelSelectorRequirement {
	if marker.Value != "" {
		return metav1.LabelSelectorRequirement{Key: marker.Key, Operator: metav1.LabelSelectorOpNotIn, Values: []string{marker.Value}}
	}
	return metav1.LabelSelectorRequirement{Key: marker.Key, Operator: metav1.LabelSelectorOpDoesNotExist}
}

func selectMarker(marker policy.Marker) metav1.LabelSelector {
	if marker.Value != "" {
		return metav1.LabelSelector{MatchLabels: map[string]string{marker.Key: marker.Value}}
	}
	return metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: marker.Key, Operator: metav1.LabelSelectorOpExists},
	}}
}

func (t terms) podDeletes(name string, member expr) traffic {
	// A collection delete shows its options before defaulting.
	const forced expr = "request.?options.?gracePeriodSeconds.orValue(oldObject.spec.?terminationGracePeriodSeconds.orValue(1)) == 0"
	return traffic{
		name:  name,
		rules: onDelete.of(kinds.Pod),
		// A stored grace of 0 marks the second call for one delete. Refusing that would strand the pod.
		judged: and(forced, not(ownKubelet), not(storedGraceZero), mayBeRunning, member, t.inGuardedNamespace()),
		closed: and(t.enforced(policy.RuleForceDelete),
			not(specGraceZero(oldObject)), not(acknowledged(oldObject, policy.TwoWriters.Key())), not(t.trustedInAnyState())),
	}
}

// evictions never reach DELETE admission, and carry only the pod's name.
func (t terms) evictions() traffic {
	const grace expr = "object.?deleteOptions.?gracePeriodSeconds"
	forced, ordinal := cel("%s.orValue(1) == 0", grace), cel("request.name.matches(%s)", literal(policy.OrdinalPattern))
	return traffic{
		name:   "eviction",
		rules:  onCreate.on("", "pods/eviction"),
		judged: and(or(forced, and(not(cel("%s.hasValue()", grace)), ordinal)), t.inGuardedNamespace()),
		closed: and(t.enforced(policy.RuleForceDelete), forced, ordinal, not(t.trustedInAnyState())),
	}
}

func (t terms) podUpdates(name string, member expr, resources ...string) traffic {
	removes := removesFinalizer("metadata")
	freesName := and(storedGraceZero, mayBeRunning, removes, "size(object.metadata.?finalizers.orValue([])) == 0")
	byHand := and(t.person(), or(removes, and(mayBeRunning, or(finished(newObject), t.losesMark()))))
	return traffic{
		name:   name,
		rules:  onUpdate.on("", resources...),
		judged: and(not(ownKubelet), member, or(freesName, byHand, setsAcknowledgement(policy.TwoWriters.Key())), t.inGuardedNamespace()),
		within: and(not(ownKubelet), member, t.inGuardedNamespace()),
		closed: and(t.enforced(policy.RuleFinalizer), or(removes, and(t.enforced(policy.RuleForceDelete), finished(newObject))),
			t.person(), mayBeRunning, not(t.trustedInAnyState()),
			not(acknowledged(oldObject, policy.TwoWriters.Key())), not(acknowledged(newObject, policy.TwoWriters.Key()))),
	}
}

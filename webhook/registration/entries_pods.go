package registration

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
)

// podTraffic keeps the busy paths cheap. Each entry whose rules and selector match makes the API server
// convert the pod for CEL, so status updates and creates are selected by marker label.
func (t terms) podTraffic() []traffic {
	all := []traffic{t.podDeletes(), t.evictions(), t.podUpdates("pod-update", "pods", t.member())}
	for i, marker := range t.Markers {
		// A pod with several markers belongs to the first, so that it is judged and counted once.
		firstMarker := func(pod expr) expr { return and(marked(pod, marker), not(markedByAny(pod, t.Markers[:i]))) }
		number := strconv.Itoa(i + 1)

		status := t.podUpdates("pod-status-"+number, "pods/status", firstMarker(oldObject))
		status.selector = selectMarker(marker)
		all = append(all, status, traffic{
			name:     "pod-create-" + number,
			rules:    onCreate.of("", "pods"),
			selector: selectMarker(marker),
			judged: and(or(specGraceZero(newObject), and(acknowledged(newObject, policy.AckAtMostOne), t.person())),
				firstMarker(newObject), t.inGuardedNamespace()),
		})
	}
	return all
}

func selectMarker(marker policy.Marker) metav1.LabelSelector {
	if marker.Value != "" {
		return metav1.LabelSelector{MatchLabels: map[string]string{marker.Key: marker.Value}}
	}
	return metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: marker.Key, Operator: metav1.LabelSelectorOpExists},
	}}
}

func (t terms) podDeletes() traffic {
	// A collection delete shows its options before defaulting.
	const forced expr = "request.?options.?gracePeriodSeconds.orValue(oldObject.spec.?terminationGracePeriodSeconds.orValue(1)) == 0"
	return traffic{
		name:  "force-delete",
		rules: onDelete.of("", "pods"),
		// A stored grace of 0 marks the second call for one delete. Refusing that would strand the pod.
		judged: and(forced, not(ownKubelet), not(storedGraceZero), mayBeRunning, t.member(), t.inGuardedNamespace()),
		closed: and(t.enforced(policy.RuleForceDelete),
			not(specGraceZero(oldObject)), not(acknowledged(oldObject, policy.AckAtMostOne)), not(t.trustedBlind())),
	}
}

// evictions never reach DELETE admission, and carry only the pod's name.
func (t terms) evictions() traffic {
	const grace expr = "object.?deleteOptions.?gracePeriodSeconds"
	forced, ordinal := cel("%s.orValue(1) == 0", grace), cel("request.name.matches(%s)", literal(policy.OrdinalPattern))
	return traffic{
		name:   "eviction",
		rules:  onCreate.of("", "pods/eviction"),
		judged: and(or(forced, and(not(cel("%s.hasValue()", grace)), ordinal)), t.inGuardedNamespace()),
		closed: and(t.enforced(policy.RuleForceDelete), forced, ordinal, not(t.trustedBlind())),
	}
}

func (t terms) podUpdates(name, resource string, member expr) traffic {
	removes := removesFinalizer("metadata")
	freesName := and(storedGraceZero, mayBeRunning, removes, "size(object.metadata.?finalizers.orValue([])) == 0")
	byHand := and(t.person(), or(removes, and(mayBeRunning, or(finished(newObject), t.losesMark()))))
	return traffic{
		name:   name,
		rules:  onUpdate.of("", resource),
		judged: and(not(ownKubelet), member, or(freesName, byHand, setsAcknowledgement(policy.AckAtMostOne)), t.inGuardedNamespace()),
		closed: and(t.enforced(policy.RuleFinalizer), t.person(), removes, mayBeRunning, not(t.trustedBlind()),
			not(acknowledged(oldObject, policy.AckAtMostOne)), not(acknowledged(newObject, policy.AckAtMostOne))),
	}
}

package registration

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

const (
	ownKubelet      expr = user + ` == "` + policy.KubeletPrefix + `" + pod.spec.?nodeName.orValue("")`
	storedGraceZero expr = "oldObject.metadata.?deletionGracePeriodSeconds.orValue(1) == 0"
)

// podWebhooks keeps the busy paths cheap. Each webhook whose rules and selector match makes the API server convert the
// pod for CEL, so the pods of Deployments, Jobs and DaemonSets meet none unless they opt in with a marker. A selector
// cannot say "or", so each such marker needs a pair of its own. One more pair takes all other pods.
func (t terms) podWebhooks() []webhookSpec {
	var specs []webhookSpec
	add := func(name string, objects metav1.LabelSelector, member expr) {
		if len(specs) == 0 { // By default, a StatefulSet's pods. The docs show this name.
			name = "force-delete"
		}
		// A selector matches either side of an update, so the stored pod decides.
		only := let("pod", `request.operation == "CREATE" ? object : oldObject`, and(not(ownKubelet), member, t.inGuardedNamespace()))
		matches := []match{t.podUpdates(), t.podDeletes(), podCreates()}
		specs = append(specs, webhookSpec{name: name, objects: objects, matches: matches, only: only})
	}
	// A pod with several markers belongs to the first, so that it is judged and counted once.
	var taken, left []policy.Marker
	for _, marker := range t.Markers {
		if isOperatorsPodName(marker) {
			left = append(left, marker)
		} else {
			add("pod-label-"+strconv.Itoa(len(taken)), selectMarker(marker), and(marked("pod", marker), not(marked("pod", taken...))))
			taken = append(taken, marker)
		}
	}
	add("pod-other", t.selectOthers(taken), and(or(t.owned("pod"), marked("pod", left...)), not(marked("pod", taken...))))
	return append(specs, t.evictions())
}

// isOperatorsPodName reports whether an operator sets the marker to each pod's own name, which a Deployment's template cannot do.
// A StatefulSet's label is left out, since its template may well have been copied from a Deployment's pod.
func isOperatorsPodName(marker policy.Marker) bool {
	return marker.Value == "" && strings.HasSuffix(marker.Key, "/pod-name") && marker.Key != appsv1.StatefulSetPodNameLabel
}

func (t terms) owned(pod expr) expr {
	var owners []string
	for _, owner := range t.Owners {
		owners = append(owners, owner.Group+"/"+owner.Kind)
	}
	return controlledBy(pod, oneOf(ownerKind, owners))
}

// selectOthers selects the pods that have none of the markers, and are not a Deployment's, a Job's or a DaemonSet's.
func (t terms) selectOthers(markers []policy.Marker) (selector metav1.LabelSelector) {
	for _, marker := range markers {
		selector.MatchExpressions = append(selector.MatchExpressions, without(marker))
	}
	for _, key := range t.OrdinaryLabels() {
		selector.MatchExpressions = append(selector.MatchExpressions, without(policy.Marker{Key: key}))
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

func (t terms) podDeletes() match {
	// A collection delete shows its options before defaulting.
	const forced expr = "request.?options.?gracePeriodSeconds.orValue(oldObject.spec.?terminationGracePeriodSeconds.orValue(1)) == 0"
	return match{
		on: onDelete.of(kinds.Pod),
		// A stored grace of 0 marks the second call for one delete. Refusing that would strand the pod.
		only: and(forced, not(storedGraceZero), mayBeRunning),
		closed: and(t.enforced(policy.RuleForceDelete),
			not(specGraceZero(oldObject)), not(acknowledged(oldObject, policy.TwoWriters)), not(userIn(t.trustedInAnyState()))),
	}
}

func (t terms) podUpdates() match {
	const editsMetadata expr = `["finalizers", "labels", "ownerReferences"].exists(k, oldObject.metadata[?k] != object.metadata[?k])`
	trustedPeople := slices.DeleteFunc(t.trustedInAnyState(), func(user string) bool { return t.Caller(user) != policy.Person })
	releases := or(removesFinalizer("metadata"), and(t.enforced(policy.RuleForceDelete), finished(newObject)))
	byHand := and(byPerson, or(and(mayBeRunning, finished(newObject)), editsMetadata))
	freesName := and(storedGraceZero, noFinalizerLeft, "has(oldObject.metadata.finalizers)", mayBeRunning)
	return match{
		on: onUpdate.of(kinds.Pod, "status"),
		closed: and(t.enforced(policy.RuleFinalizer), byPerson, releases, mayBeRunning, not(userIn(trustedPeople)),
			not(acknowledgedBeforeOrAfter(policy.TwoWriters))),
		open: or(byHand, freesName, setsAcknowledgement(policy.TwoWriters)),
	}
}

func podCreates() match {
	return match{on: onCreate.of(kinds.Pod), open: or(specGraceZero(newObject), acknowledged(newObject, policy.TwoWriters))}
}

// evictions never reach DELETE admission, and carry only the pod's name.
func (t terms) evictions() webhookSpec {
	const grace expr = "object.?deleteOptions.?gracePeriodSeconds"
	forced, ordinal := cel("%s.orValue(1) == 0", grace), cel("request.name.matches(%s)", literal(disks.OrdinalPattern))
	return webhookSpec{name: "eviction", only: t.inGuardedNamespace(), matches: []match{{
		on:     requests{operations: onCreate}.andResource("", "pods/eviction"),
		closed: and(t.enforced(policy.RuleForceDelete), forced, ordinal, not(userIn(t.trustedInAnyState()))),
		open:   or(forced, and(not(cel("%s.hasValue()", grace)), ordinal)),
	}}}
}

package registration

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

func (t terms) otherTraffic() []traffic {
	templateAcknowledged := func(set expr) expr { return acknowledged(set+".?spec.?template", policy.TwoWriters.Key()) }
	outOfService := func(node expr) expr {
		return cel("%s.?spec.?taints.orValue([]).exists(t, t.key == %s)", node, literal(corev1.TaintNodeOutOfService))
	}

	return []traffic{{
		name:  "statefulset",
		rules: slices.Concat(onWrite.of(kinds.Set), onWrite.of(kinds.KruiseSet)),
		judged: and(t.inGuardedNamespace(), or(
			specGraceZero("object.?spec.?template"),
			and(templateAcknowledged(newObject), or(isCreate, not(templateAcknowledged(oldObject)))),
			setsAcknowledgement(policy.TwoWriters.Key()), scalesClaimsAway)),
	}, {
		name:  "node",
		rules: onChange.of(kinds.Node, "status"),
		judged: or(deletes, t.updates(removesFinalizer("metadata"), policy.TwoWriters.Key()),
			and(isUpdate, or(
				and(outOfService(newObject), not(outOfService(oldObject))),
				and(outOfService(oldObject), not(outOfService(newObject)), t.person())))),
		closed: and(onlyIf(t.FailClosed.NodeDelete), t.enforced(policy.RuleNode), isDelete, t.person(),
			not(acknowledged(oldObject, policy.TwoWriters.Key())), not(outOfService(oldObject))),
		closedRules: onDelete.of(kinds.Node),
	}, {
		name:  "fence",
		rules: onWrite.of(kinds.Postgres),
		judged: and(cel(`%s != ""`, annotation(newObject, policy.FenceAnnotation)),
			annotationChanged(policy.FenceAnnotation), t.inGuardedNamespace()),
	}, {
		name:     "canary",
		rules:    onWrite.of(kinds.ConfigMap),
		selector: metav1.LabelSelector{MatchLabels: map[string]string{CanaryLabel: "true"}},
		judged:   "request.?dryRun.orValue(false)",
	}}
}

package registration

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

var (
	protect = policy.Marker{Key: disks.ProtectLabel, Value: "true"}
	dispose = policy.Marker{Key: disks.ProtectLabel, Value: "false"}
)

// mayMatter matches a claim that has a volume, and that does not itself show that it is disposable.
func (t terms) mayMatter(claim expr) expr {
	scratch := t.Disks.Scratch
	const byPod expr = `o.apiVersion == "v1" && o.kind == "Pod"`
	ephemeral := and(byPod, cel(`!(%s.metadata.name.endsWith("-" + o.name) && o.name.matches(%s))`, claim, literal(disks.OrdinalPattern)))
	each := []expr{marked(claim, dispose), controlledBy(claim, or(ephemeral, oneOf(ownerKind, scratch.Owners)))}
	for _, key := range scratch.Labels {
		each = append(each, marked(claim, policy.Marker{Key: key}))
	}
	return and(cel(`%s.?spec.?volumeName.orValue("") != ""`, claim), or(marked(claim, protect), not(or(each...))))
}

func (t terms) deployTool() expr {
	const unowned expr = "size(oldObject.metadata.?ownerReferences.orValue([])) == 0"
	ofHelm := and(unowned, cel(`%s != ""`, annotation(oldObject, policy.HelmAnnotation)))
	return and(or(ofHelm, byGitOps), not(userIn(append(policy.ControlPlane(), t.ClaimOperators...))))
}

// The last step of a claim's delete is a delete that no finalizer holds, or the removal of its last finalizer.
const (
	lastDelete expr = `oldObject.metadata.?finalizers.orValue([]).all(f, f in ["orphan", "foregroundDeletion"])`
	lastUpdate expr = terminating + " && " + noFinalizerLeft
)

func (t terms) hasTrash() expr { return onlyIf(t.Retention().On()) }

// trash has webhooks of its own, by whose name an alert and the plugin know it.
func (t terms) trash() webhookSpec {
	waits := and(t.enforced(policy.RuleVolume), t.inGuardedNamespace())
	return webhookSpec{
		name: "trash",
		matches: []match{
			{on: onUpdate.of(kinds.Claim, "status"), only: lastUpdate, closed: waits},
			{on: onDelete.of(kinds.Claim), only: lastDelete, closed: waits},
		},
		only: and(t.hasTrash(), let("claim", `request.operation == "DELETE" ? oldObject : object`, t.mayMatter("claim"))),
	}
}

// claimDeletes takes the test of whether a claim is protected.
func (t terms) claimDeletes(protected expr) match {
	return match{
		on:   onDelete.of(kinds.Claim),
		only: and(not(terminating), t.mayMatter(oldObject), not(and(t.hasTrash(), lastDelete)), t.inGuardedNamespace()),
		closed: and(t.enforced(policy.RuleVolume), not(acknowledged(oldObject, policy.DataLoss)),
			or(and(protected, or(byPerson, t.deployTool())), and(onlyIf(t.FailClosed.ClaimDelete), byPerson))),
	}
}

// claimDeletesByNamespace needs selectors, since CEL cannot see the label of a claim's namespace.
// That label comes before the lists of disposable disks, so only the guard can apply those.
func (t terms) claimDeletesByNamespace() []webhookSpec {
	protected := or(marked(oldObject, protect), matchesAny("request.namespace", t.Disks.ProtectedNamespaces))
	unlabelled := metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{without(protect)}}
	return []webhookSpec{
		{name: "other-claim-delete", namespaces: unlabelled, matches: []match{t.claimDeletes(protected)}},
		{name: "protected-claim-delete", namespaces: selectMarker(protect), matches: []match{t.claimDeletes(always)}},
	}
}

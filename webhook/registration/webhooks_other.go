package registration

import (
	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

func (t terms) otherWebhooks() []webhookSpec {
	const dryRun expr = "request.?dryRun.orValue(false)"
	return []webhookSpec{
		{name: "node", matches: t.nodes()},
		{name: "workload", matches: []match{setWrites(), scales(), fences(), t.ownerDeletes()}, only: t.inGuardedNamespace()},
		{
			name: "canary", objects: selectMarker(policy.Marker{Key: CanaryLabel, Value: "true"}), only: dryRun,
			matches: []match{{on: onWrite.of(kinds.ConfigMap)}},
		},
	}
}

func (t terms) nodes() []match {
	if !t.Guards(kinds.Node) {
		return nil
	}
	outOfService := func(node expr) expr {
		return cel("%s.?spec.?taints.orValue([]).exists(t, t.key == %s)", node, literal(corev1.TaintNodeOutOfService))
	}
	was, is := outOfService(oldObject), outOfService(newObject)
	return []match{{
		on:   onDelete.of(kinds.Node),
		only: not(terminating),
		closed: and(onlyIf(t.FailClosed.NodeDelete), t.enforced(policy.RuleNode), byPerson,
			not(acknowledged(oldObject, policy.TwoWriters)), not(was)),
	}, {
		on: onUpdate.of(kinds.Node, "status"),
		open: or(and(is, not(was)), and(byPerson, or(and(was, not(is)), removesFinalizer("metadata"))),
			setsAcknowledgement(policy.TwoWriters)),
	}}
}

func setWrites() match {
	const template expr = "object.?spec.?template"
	// After such an update, the set's controller may delete claims.
	scalesClaimsAway := and(`object.?spec.?persistentVolumeClaimRetentionPolicy.?whenScaled.orValue("") == "Delete"`,
		"oldObject != null", "oldObject.?spec != object.?spec")
	return match{
		on: onWrite.of(kinds.Set).and(kinds.KruiseSet),
		open: or(specGraceZero(template), acknowledged(template, policy.TwoWriters), acknowledged(newObject, policy.TwoWriters),
			scalesClaimsAway),
	}
}

func scales() match {
	scale := requests{operations: onUpdate, kinds: []string{kinds.Scale.Name}}
	return match{
		on: scale.andResource(kinds.Set.Resource().Group, kinds.Scale.Plural).
			andResource(kinds.KruiseSet.Resource().Group, kinds.Scale.Plural),
		// At 0 replicas, the spec of a Scale is empty.
		open: and("object.?spec.?replicas.orValue(0) < oldObject.?spec.?replicas.orValue(0)",
			or("object.?spec.?replicas.orValue(0) == 0", byPerson)),
	}
}

func fences() match {
	before, after := annotation(oldObject, policy.FenceAnnotation), annotation(newObject, policy.FenceAnnotation)
	return match{on: onWrite.of(kinds.Postgres), open: and(cel(`%s != ""`, after), or("oldObject == null", cel("%s != %s", before, after)))}
}

// ownerDeletes matches the delete of a StatefulSet, a data owner, a disk or a CRD. It must be the only delete of its webhook.
func (t terms) ownerDeletes() match {
	deletes := onDelete.of(kinds.Set).and(kinds.CRD)
	for _, owner := range t.DataOwners {
		deletes = deletes.andResource(owner.GroupResource().Group, owner.GroupResource().Resource)
	}
	for _, system := range t.Storage {
		deletes = deletes.andResource(system.GroupResource().Group, system.GroupResource().Resource)
	}
	return match{on: deletes, open: not(terminating)}
}

package registration

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

func (t terms) otherWebhooks() []webhookSpec {
	const dryRun expr = "request.?dryRun.orValue(false)"
	return []webhookSpec{
		{name: "node", matches: t.nodes()},
		{name: "workload", matches: slices.Concat(sets(), fences(), []match{scales(), t.ownerDeletes()}), only: t.inGuardedNamespace()},
		{
			name: "canary", objects: selectMarker(policy.Marker{Key: CanaryLabel, Value: "true"}), only: dryRun,
			matches: []match{{on: on(create, kinds.ConfigMap)}, {on: on(update, kinds.ConfigMap)}},
		},
	}
}

func (t terms) nodes() []match {
	outOfService := func(node expr) expr {
		return cel("%s.?spec.?taints.orValue([]).exists(t, t.key == %s)", node, literal(corev1.TaintNodeOutOfService))
	}
	was, is := outOfService(oldObject), outOfService(newObject)
	return []match{{
		on:   on(remove, kinds.Node),
		only: not(terminating),
		closed: and(onlyIf(t.FailClosed.NodeDelete), t.enforced(policy.RuleNode), byPerson,
			not(acknowledged(oldObject, policy.TwoWriters)), not(was)),
	}, {
		on: on(update, kinds.Node, "status"),
		open: or(and(is, not(was)), and(byPerson, or(and(was, not(is)), removesFinalizer("metadata"))),
			setsAcknowledgement(policy.TwoWriters)),
	}}
}

func sets() []match {
	zeroGrace := specGraceZero("object.?spec.?template")
	templateAcknowledged := func(set expr) expr { return acknowledged(set+".?spec.?template", policy.TwoWriters) }
	deletesWhenScaled := func(set expr) expr {
		return cel(`%s.?spec.?persistentVolumeClaimRetentionPolicy.?whenScaled.orValue("") == "Delete"`, set)
	}
	// After such an update, the set's controller deletes claims.
	scalesClaimsAway := and(deletesWhenScaled(newObject), or(
		and(not(deletesWhenScaled(oldObject)), "object.?spec.?replicas.orValue(1) < oldObject.?status.?replicas.orValue(0)"),
		"object.?spec.?replicas.orValue(1) < oldObject.?spec.?replicas.orValue(1)",
		"object.?spec.?ordinals.?start.orValue(0) != oldObject.?spec.?ordinals.?start.orValue(0)"))
	return []match{{
		on:   on(create, kinds.Set).with(policy.KruiseGroup, kinds.Set.Plural),
		open: or(zeroGrace, templateAcknowledged(newObject), acknowledged(newObject, policy.TwoWriters)),
	}, {
		on: on(update, kinds.Set).with(policy.KruiseGroup, kinds.Set.Plural),
		open: or(zeroGrace, and(templateAcknowledged(newObject), not(templateAcknowledged(oldObject))),
			setsAcknowledgement(policy.TwoWriters), scalesClaimsAway),
	}}
}

func scales() match {
	scale := requests{operation: update, kind: kinds.Scale.Name}
	return match{
		on: scale.with(kinds.Set.Resource().Group, kinds.Scale.Plural).with(policy.KruiseGroup, kinds.Scale.Plural),
		// At 0 replicas, the spec of a Scale is empty.
		open: and("object.?spec.?replicas.orValue(0) < oldObject.?spec.?replicas.orValue(0)",
			or("object.?spec.?replicas.orValue(0) == 0", byPerson)),
	}
}

func fences() []match {
	before, after := annotation(oldObject, policy.FenceAnnotation), annotation(newObject, policy.FenceAnnotation)
	fenced := cel(`%s != ""`, after)
	return []match{
		{on: on(create, kinds.Postgres), open: fenced},
		{on: on(update, kinds.Postgres), open: and(fenced, cel("%s != %s", before, after))},
	}
}

// ownerDeletes matches the delete of a StatefulSet, a data owner or a CRD. It must be the only delete of its webhook.
func (t terms) ownerDeletes() match {
	deletes := on(remove, kinds.Set).with(kinds.CRD.Resource().Group, kinds.CRD.Plural)
	for _, owner := range t.DataOwners {
		deletes = deletes.with(owner.GroupResource().Group, owner.GroupResource().Resource)
	}
	return match{on: deletes, open: not(terminating)}
}

package registration

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/disks"
	"atmostone.io/atmostone/internal/kinds"
	"atmostone.io/atmostone/internal/risk"
	"atmostone.io/atmostone/policy"
)

var (
	protect = policy.Marker{Key: disks.ProtectLabel, Value: "true"}

	// scalesClaimsAway matches an update after which a set's controller lets go of claims.
	scalesClaimsAway = and(isUpdate, deletesWhenScaled(newObject), or(
		and(not(deletesWhenScaled(oldObject)), "object.?spec.?replicas.orValue(1) < oldObject.?status.?replicas.orValue(0)"),
		"object.?spec.?replicas.orValue(1) < oldObject.?spec.?replicas.orValue(1)",
		"object.?spec.?ordinals.?start.orValue(0) != oldObject.?spec.?ordinals.?start.orValue(0)"))

	changesLabel = or(and(isCreate, labelDiffers(newObject, "{}")), and(isUpdate, or(labelDiffers(newObject, oldObject), labelDiffers(oldObject, newObject))))
)

func deletesWhenScaled(set expr) expr {
	return cel(`%s.?spec.?persistentVolumeClaimRetentionPolicy.?whenScaled.orValue("") == "Delete"`, set)
}

// labelDiffers matches one of the guard's labels on a that b lacks, or has with another value.
func labelDiffers(a, b expr) expr {
	differs := cel(`%s.metadata.?labels[?k].orValue("?") != %s.metadata.labels[k]`, b, a)
	if b == "{}" {
		differs = always
	}
	return cel("%s.metadata.?labels.orValue({}).exists(k, %s)", a, and(cel("k.startsWith(%s)", literal(disks.LabelPrefix)), differs))
}

func (t terms) diskTraffic() []traffic {
	removes, enforced := removesFinalizer("metadata"), t.enforced(policy.RuleVolume)
	unacknowledged := not(acknowledged(oldObject, risk.DataLoss.Key()))
	claimRef := func(field string) expr {
		return cel(`object.?spec.?claimRef[?%[1]s].orValue("") != oldObject.?spec.?claimRef[?%[1]s].orValue("")`, literal(field))
	}
	retained := func(volume expr) expr {
		return cel(`%s.?spec.?persistentVolumeReclaimPolicy.orValue("") == "Retain"`, volume)
	}
	editsVolume := or(
		and(`oldObject.?status.?phase.orValue("") == "Bound"`, or(claimRef("namespace"), claimRef("name"), claimRef("uid"))),
		and(retained(oldObject), not(retained(newObject))))

	owners, crds := onDelete.of(kinds.Set), []string(nil)
	for _, owner := range t.DataOwners {
		resource := owner.GroupResource()
		owners, crds = append(owners, onDelete.on(resource.Group, resource.Resource)...), append(crds, owner.Resource)
	}

	return append(t.claimTraffic(), []traffic{{
		name:  "namespace",
		rules: onAny.of(kinds.Namespace, "status", "finalize"),
		judged: and(t.guarded(cel("(%s ? object : oldObject).metadata.name", isCreate)),
			or(deletes, changesLabel, t.updates(or(removes, removesFinalizer("spec")), risk.TwoWriters.Key(), risk.DataLoss.Key()))),
		closed: and(enforced, isDelete, marked(oldObject, protect), unacknowledged), closedRules: onDelete.of(kinds.Namespace),
	}, {
		name:  "volume",
		rules: onChange.of(kinds.Volume, "status"),
		judged: and(or(and(deletes, t.person()), t.updates(or(removes, editsVolume), risk.DataLoss.Key())),
			t.guarded(`oldObject.?spec.?claimRef[?"namespace"].orValue("")`)),
	}, {
		name:   "attachment",
		rules:  onChange.of(kinds.Attachment, "status"),
		judged: or(and(deletes, t.person()), t.updates(removes, risk.TwoWriters.Key())),
	}, {
		name:   "owner",
		rules:  owners,
		judged: and(deletes, t.inGuardedNamespace()),
	}, {
		name:   "crd",
		rules:  onDelete.of(kinds.CRD),
		judged: and(deletes, oneOf("oldObject.metadata.name", crds)),
	}, {
		// At 0 replicas, the spec of a Scale is empty.
		name:  "scale",
		rules: slices.Concat(onUpdate.on(kinds.Set.Resource().Group, kinds.Scale.Plural), onUpdate.on(policy.KruiseGroup, kinds.Scale.Plural)),
		judged: and("object.?spec.?replicas.orValue(0) < oldObject.?spec.?replicas.orValue(0)",
			or("object.?spec.?replicas.orValue(0) == 0", t.person()), t.inGuardedNamespace()),
	}}...)
}

// claimTraffic cannot see the label or the acknowledgement of a claim's namespace, but through a selector.
func (t terms) claimTraffic() []traffic {
	const bound expr = `oldObject.?spec.?volumeName.orValue("") != ""`
	owned := func(test expr) expr {
		return cel("oldObject.metadata.?ownerReferences.orValue([]).exists(o, %s)", test)
	}
	const byPod, controls expr = `o.apiVersion == "v1" && o.kind == "Pod"`, "o.?controller.orValue(false)"
	lasting := or(not(owned(byPod)), owned(and(controls, not(byPod))))
	closedIf := func(protected expr) expr {
		return and(t.enforced(policy.RuleVolume), not(acknowledged(oldObject, risk.DataLoss.Key())),
			or(and(protected, lasting), and(onlyIf(t.FailClosed.ClaimDelete), t.person())))
	}
	writes := and(or(changesLabel, t.updates(removesFinalizer("metadata"), risk.DataLoss.Key())), t.inGuardedNamespace())
	others := traffic{
		name:   "other-claim-delete",
		rules:  onDelete.of(kinds.Claim),
		judged: and(deletes, bound, or(lasting, t.person()), t.inGuardedNamespace()),
		closed: closedIf(marked(oldObject, protect)),
	}
	if !t.FailClosed.ProtectedClaimDelete {
		return []traffic{{
			name: "claim", rules: onAny.of(kinds.Claim, "status"), judged: or(others.judged, writes),
			closed: and(isDelete, others.closed), closedRules: others.rules,
		}}
	}
	protected := others
	protected.name, protected.namespaces = "protected-claim-delete", selectMarker(protect)
	protected.closed = closedIf(not(marked(oldObject, policy.Marker{Key: protect.Key, Value: "false"})))
	others.namespaces.MatchExpressions = []metav1.LabelSelectorRequirement{without(protect)}
	return []traffic{{name: "claim", rules: onWrite.of(kinds.Claim, "status"), judged: writes}, others, protected}
}

package registration

import (
	"slices"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

var (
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
	removes := removesFinalizer("metadata")
	owners, crds := onDelete.of(kinds.Set), []string(nil)
	for _, owner := range t.DataOwners {
		resource := owner.GroupResource()
		owners, crds = append(owners, onDelete.on(resource.Group, resource.Resource)...), append(crds, owner.Resource)
	}

	return append(t.claimTraffic(), []traffic{t.volumeTraffic(), {
		name:  "namespace",
		rules: onAny.of(kinds.Namespace, "status", "finalize"),
		judged: and(t.guarded(cel("(%s ? object : oldObject).metadata.name", isCreate)),
			or(deletes, changesLabel, t.updates(or(removes, removesFinalizer("spec")), policy.TwoWriters.Key(), policy.DataLoss.Key()))),
		closed:      and(t.enforced(policy.RuleVolume), isDelete, marked(oldObject, protect), not(acknowledged(oldObject, policy.DataLoss.Key()))),
		closedRules: onDelete.of(kinds.Namespace),
	}, {
		name:   "attachment",
		rules:  onChange.of(kinds.Attachment, "status"),
		judged: or(and(deletes, t.person()), t.updates(removes, policy.TwoWriters.Key())),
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

func (t terms) volumeTraffic() traffic {
	const (
		phase     expr = `oldObject.?status.?phase.orValue("")`
		namespace expr = `oldObject.?spec.?claimRef[?"namespace"].orValue("")`
		ownWrite  expr = `request.?options.?fieldManager.orValue("") == "` + disks.TrashManager + `"`
	)
	claimRef := func(volume expr, field string) expr {
		return cel(`%s.?spec.?claimRef[?%s].orValue("")`, volume, literal(field))
	}
	changes := func(field string) expr {
		return cel("%s != %s", claimRef(oldObject, field), claimRef(newObject, field))
	}
	retained := func(volume expr) expr {
		return cel(`%s.?spec.?persistentVolumeReclaimPolicy.orValue("") == "Retain"`, volume)
	}
	bound, released := oneOf(phase, []string{"Bound"}), oneOf(phase, []string{"Released", "Failed"})
	rebinds, unretains := or(changes("namespace"), changes("name"), changes("uid")), and(retained(oldObject), not(retained(newObject)))
	label := policy.Marker{Key: disks.TrashLabel, Value: "true"}
	wasMarked, isMarked := marked(oldObject, label), marked(newObject, label)

	// The trash keeps a record in an exempt namespace too.
	ofTrash := or(and(deletes, wasMarked), and(isUpdate, or(wasMarked, isMarked), or(not(wasMarked), not(isMarked), rebinds, unretains, t.person())))
	judged := or(
		and(deletes, or(bound, t.person())),
		and(isUpdate, or(and(bound, rebinds), and(released, unretains))),
		t.updates(or(removesFinalizer("metadata"), unretains), policy.DataLoss.Key()))

	// CEL cannot parse the record, and need not: no other claim's UID is in it.
	inTrash := and(wasMarked, cel(`%s != ""`, claimRef(oldObject, "uid")),
		or(released, cel("%s.contains(%s)", annotation(oldObject, disks.RecordKey), claimRef(oldObject, "uid"))))
	// Only the guard can tell a slip from a populator's hand-over, so other automation gets through.
	mayLoseClaim := and(bound, rebinds, not(retained(newObject)), cel(`%s != ""`, claimRef(newObject, "uid")), or(t.person(), t.deploysFromGit()))
	saved := and(isCreate, not(retained(newObject)), cel(`%s != ""`, claimRef(newObject, "uid")), or(t.person(), t.deploysFromGit()),
		t.guarded(claimRef(newObject, "namespace")))
	// A provisioner may sign in as a person, and must not wait for the guard.
	fromFile := or(`request.?options.?fieldManager.orValue("").startsWith("kubectl")`, t.deploysFromGit())
	destroys := and(isUpdate, or(and(unretains, or(inTrash, and(released, t.person()))), mayLoseClaim), t.guarded(namespace),
		not(acknowledged(oldObject, policy.DataLoss.Key())), not(acknowledged(newObject, policy.DataLoss.Key())))
	return traffic{
		name:        "volume",
		rules:       onAny.of(kinds.Volume, "status"),
		judged:      or(saved, and(not(isCreate), not(ownWrite), or(ofTrash, and(judged, t.guarded(namespace))))),
		within:      or(isCreate, and(isUpdate, not(ownWrite))),
		closed:      and(t.enforced(policy.RuleVolume), or(and(saved, fromFile), destroys)),
		closedRules: onWrite.of(kinds.Volume),
	}
}

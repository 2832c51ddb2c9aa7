package registration

import (
	"slices"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

// diskWebhooks has one pair for claims, volumes, namespaces and attachments, beside the trash's.
func (t terms) diskWebhooks() []webhookSpec {
	shared := webhookSpec{name: "volume", matches: slices.Concat(t.volumes(), t.claimAndNamespaceWrites(), attachments())}
	shared.matches = append(shared.matches, t.namespaceDeletes())
	if t.FailClosed.ProtectedClaimDelete {
		return append([]webhookSpec{t.trash(), shared}, t.claimDeletesByNamespace()...)
	}
	shared.matches = append(shared.matches, t.claimDeletes(marked(oldObject, protect)))
	return []webhookSpec{t.trash(), shared}
}

// claimAndNamespaceWrites match changes to the guard's labels, to finalizers and to acknowledgements.
func (t terms) claimAndNamespaceWrites() []match {
	isClaim := cel("request.kind.kind == %s", literal(kinds.Claim.Name))
	isOwn := cel("k.startsWith(%s)", literal(disks.LabelPrefix))
	relabels := cel("[oldObject, object].exists(side, side.metadata.?labels.orValue({}).exists(k, %s))",
		and(isOwn, "oldObject.metadata.?labels[?k] != object.metadata.?labels[?k]"))
	finalizes := and(byPerson, or(removesFinalizer("metadata"), and(not(isClaim), removesFinalizer("spec"))))
	return []match{{
		on:   onCreate.of(kinds.Claim).and(kinds.Namespace),
		only: t.inGuardedNamespace(),
		open: cel("object.metadata.?labels.orValue({}).exists(k, %s)", isOwn),
	}, {
		on:   onUpdate.of(kinds.Claim, "status").and(kinds.Namespace, "status", "finalize"),
		only: t.inGuardedNamespace(),
		open: and(or(relabels, finalizes, setsAcknowledgement(policy.TwoWriters, policy.DataLoss)),
			not(and(t.hasTrash(), isClaim, lastUpdate, t.mayMatter(newObject)))),
	}}
}

func (t terms) namespaceDeletes() match {
	return match{
		on:     onDelete.of(kinds.Namespace),
		only:   and(not(terminating), t.guarded("oldObject.metadata.name")),
		closed: and(t.enforced(policy.RuleVolume), marked(oldObject, protect), not(acknowledged(oldObject, policy.DataLoss))),
	}
}

func attachments() []match {
	edits := or(and(byPerson, removesFinalizer("metadata")), setsAcknowledgement(policy.TwoWriters))
	return []match{
		{on: onUpdate.of(kinds.Attachment, "status"), open: edits},
		{on: onDelete.of(kinds.Attachment), open: and(byPerson, not(terminating))},
	}
}

func claimRef(volume expr, field string) expr {
	return cel(`%s.?spec.?claimRef[?%s].orValue("")`, volume, literal(field))
}

func retained(volume expr) expr {
	return cel(`%s.?spec.?persistentVolumeReclaimPolicy.orValue("") == "Retain"`, volume)
}

func (t terms) volumes() []match {
	if !t.Guards(kinds.Volume) {
		return nil
	}
	const (
		phase   expr = `oldObject.?status.?phase.orValue("")`
		manager expr = `request.?options.?fieldManager.orValue("")`
		rebinds expr = `["namespace", "name", "uid"].exists(field,` +
			` oldObject.?spec.?claimRef[?field].orValue("") != object.?spec.?claimRef[?field].orValue(""))`
	)
	enforced, guarded := t.enforced(policy.RuleVolume), t.guarded(claimRef(oldObject, "namespace"))
	bound, released := oneOf(phase, []string{"Bound"}), oneOf(phase, []string{"Released", "Failed"})
	unretains := and(retained(oldObject), not(retained(newObject)))
	label := policy.Marker{Key: disks.TrashLabel, Value: "true"}
	wasMarked, isMarked := marked(oldObject, label), marked(newObject, label)

	// CEL cannot parse the record, and need not: no other claim's UID is in it.
	inTrash := and(wasMarked, cel(`%s != ""`, claimRef(oldObject, "uid")),
		or(released, cel("%s.contains(%s)", annotation(oldObject, disks.RecordKey), claimRef(oldObject, "uid"))))
	// Only the guard can tell a slip from a populator's hand-over, so other automation gets through.
	mayLoseClaim := and(not(retained(newObject)), cel(`%s != ""`, claimRef(newObject, "uid")), or(byPerson, byGitOps))
	// The trash keeps a record in an exempt namespace too.
	edits := or(cel("(%s) != (%s)", wasMarked, isMarked), and(wasMarked, byPerson),
		and(or(rebinds, unretains), or(wasMarked, and(or(bound, released, byPerson), guarded))),
		and(or(and(byPerson, removesFinalizer("metadata")), setsAcknowledgement(policy.DataLoss)), guarded))

	return []match{{
		on:   onCreate.of(kinds.Volume),
		only: and(mayLoseClaim, t.guarded(claimRef(newObject, "namespace"))),
		// A provisioner may sign in as a person, and must not wait for the guard.
		closed: and(enforced, or(cel(`%s.startsWith("kubectl")`, manager), byGitOps)),
	}, {
		on:   onUpdate.of(kinds.Volume, "status"),
		only: cel("%s != %s", manager, literal(disks.TrashManager)),
		closed: and(enforced, or(and(unretains, or(inTrash, and(released, byPerson))), and(bound, rebinds, mayLoseClaim)), guarded,
			not(acknowledgedBeforeOrAfter(policy.DataLoss))),
		open: edits,
	}, {
		on:   onDelete.of(kinds.Volume),
		open: and(not(terminating), or(wasMarked, and(or(bound, byPerson), guarded))),
	}}
}

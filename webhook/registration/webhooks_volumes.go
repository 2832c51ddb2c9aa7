package registration

import (
	"slices"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

var (
	isOwnLabel      = cel("k.startsWith(%s)", literal(disks.LabelPrefix))
	hasOwnLabel     = cel("object.metadata.?labels.orValue({}).exists(k, %s)", isOwnLabel)
	changesOwnLabel = cel("[oldObject, object].exists(side, side.metadata.?labels.orValue({}).exists(k, %s))",
		and(isOwnLabel, "oldObject.metadata.?labels[?k] != object.metadata.?labels[?k]"))
)

// diskWebhooks has one pair for claims, volumes, namespaces and attachments, beside the trash's.
func (t terms) diskWebhooks() []webhookSpec {
	shared := webhookSpec{name: "volume", matches: slices.Concat(t.claimWrites(), t.volumes(), t.namespaces(), attachments())}
	if t.FailClosed.ProtectedClaimDelete {
		return append([]webhookSpec{t.trash(), shared}, t.claimDeletesByNamespace()...)
	}
	shared.matches = slices.Insert(shared.matches, 0, t.claimDeletes(marked(oldObject, protect)))
	return []webhookSpec{t.trash(), shared}
}

func (t terms) namespaces() []match {
	guarded := t.guarded("oldObject.metadata.name")
	finalizes := and(byPerson, or(removesFinalizer("metadata"), removesFinalizer("spec")))
	return []match{{
		on: on(create, kinds.Namespace), only: t.guarded("object.metadata.name"), open: hasOwnLabel,
	}, {
		on:   on(update, kinds.Namespace, "status", "finalize"),
		only: guarded,
		open: or(changesOwnLabel, finalizes, setsAcknowledgement(policy.TwoWriters, policy.DataLoss)),
	}, {
		on:     on(remove, kinds.Namespace),
		only:   and(not(terminating), guarded),
		closed: and(t.enforced(policy.RuleVolume), marked(oldObject, protect), not(acknowledged(oldObject, policy.DataLoss))),
	}}
}

func attachments() []match {
	return []match{
		{on: on(update, kinds.Attachment, "status"), open: or(and(byPerson, removesFinalizer("metadata")), setsAcknowledgement(policy.TwoWriters))},
		{on: on(remove, kinds.Attachment), open: and(byPerson, not(terminating))},
	}
}

func claimRef(volume expr, field string) expr {
	return cel(`%s.?spec.?claimRef[?%s].orValue("")`, volume, literal(field))
}

func retained(volume expr) expr {
	return cel(`%s.?spec.?persistentVolumeReclaimPolicy.orValue("") == "Retain"`, volume)
}

func (t terms) volumes() []match {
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
	mayLoseClaim := and(not(retained(newObject)), cel(`%s != ""`, claimRef(newObject, "uid")), or(byPerson, t.deploysFromGit()))
	// The trash keeps a record in an exempt namespace too.
	ofTrash := and(or(wasMarked, isMarked), or(not(wasMarked), not(isMarked), rebinds, unretains, byPerson))
	edits := or(and(bound, rebinds), and(unretains, or(released, byPerson)), and(byPerson, removesFinalizer("metadata")),
		setsAcknowledgement(policy.DataLoss))

	return []match{{
		on:   on(create, kinds.Volume),
		only: and(mayLoseClaim, t.guarded(claimRef(newObject, "namespace"))),
		// A provisioner may sign in as a person, and must not wait for the guard.
		closed: and(enforced, or(cel(`%s.startsWith("kubectl")`, manager), t.deploysFromGit())),
	}, {
		on:   on(update, kinds.Volume, "status"),
		only: cel("%s != %s", manager, literal(disks.TrashManager)),
		closed: and(enforced, or(and(unretains, or(inTrash, and(released, byPerson))), and(bound, rebinds, mayLoseClaim)), guarded,
			not(acknowledged(oldObject, policy.DataLoss)), not(acknowledged(newObject, policy.DataLoss))),
		open: or(ofTrash, and(edits, guarded)),
	}, {
		on:   on(remove, kinds.Volume),
		open: and(not(terminating), or(wasMarked, and(or(bound, byPerson), guarded))),
	}}
}

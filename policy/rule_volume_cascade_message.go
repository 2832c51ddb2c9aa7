package policy

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

func (f cascadeFinding) describe(in *inquiry, v verdict) (m message) {
	ref := kinds.RefTo(f.object)
	request := "Deleting " + ref.Noun()
	if f.way == ReasonScaledToNone || f.way == ReasonScaledDown {
		condition := "With"
		if set, _ := f.object.(*appsv1.StatefulSet); kinds.Of(in.request.Old) == kinds.Scale && !disks.DeletesWhenScaled(set) {
			condition = "If it has" // The set could not be read.
		}
		request = fmt.Sprintf("%s whenScaled: Delete, scaling %s", condition, ref.Noun())
	}
	if f.unlisted {
		m.add(request + " may delete PVCs, and their disks may be protected.")
		m.advise(retryRead)
		if kinds.Of(in.request.Old) == kinds.Scale {
			m.overrideWith("Or change spec.replicas in the StatefulSet itself, which atmostone can judge with fewer reads.")
		}
		return m
	}

	var names []string
	for _, claim := range f.affected {
		names = append(names, strings.TrimPrefix(claim.String(), homeNamespace(f.object)+"/"))
	}
	owner, _ := disks.OwnerOfKind(in.config.DataOwners, ref.APIVersion, ref.Kind)
	deletes := in.surely("also deletes", "may also delete")
	if owner.Caveat != "" {
		deletes = "may also delete"
	}
	whose := "the disks of"
	if len(names) == 1 {
		whose = "the disk of"
	}
	m.add(fmt.Sprintf("%s %s %s %s: %s.", request, deletes, whose, runbook.Count(len(names), "PVC"), runbook.List(names)), owner.Caveat)
	if v.waiver == ReasonAutomation {
		return m
	}
	if f.protected {
		m.add(fmt.Sprintf("That %s %s.", in.surely("includes", "may include"), runbook.Count(f.protectedCount, "protected disk")))
	}
	doomed := in.destroysStorageOf(f.going)
	if doomed {
		m.add(describeWorth(f.going, in.view.Now()))
	} else {
		in.describeLoss(&m, f.going, f.protected)
	}
	if f.ofSet {
		m.remedy = "To have the StatefulSet keep its PVCs from now on, set its persistentVolumeClaimRetentionPolicy to Retain."
	}
	if len(f.unacknowledged) == 0 {
		return m
	}
	many := func(claims []*corev1.PersistentVolumeClaim) bool { return len(claims) > maxNamed }
	if f.way != ReasonNamespaceDeleted && slices.ContainsFunc(byNamespace(f.unacknowledged), many) {
		m.add("An annotation on a namespace, as below, covers all of its PVCs.")
	}
	m.add(unlisted(f.unacknowledged))
	first := f.unacknowledged[0].Namespace
	m.advise("The safe way: check that this is the cluster that you mean, and that nobody needs this data:",
		runbook.Kubectl(first, "get", "pvc").Needing(kinds.Claim.Right("list", first, "")))
	if !doomed {
		in.adviseRetain(&m, f.unacknowledged...)
	}
	m.overrideWith(in.accept(DataLoss), f.acknowledgeCommands(in)...)
	return m
}

// acknowledgeCommands name the claims, or their namespace where that is what goes, or they are many. They never
// name the set or the custom resource, which is gone by the time that the trash gets the disks.
func (f cascadeFinding) acknowledgeCommands(in *inquiry) (commands []runbook.Command) {
	for _, claims := range byNamespace(f.unacknowledged) {
		if namespace, _ := in.namespace(claims[0].Namespace); namespace != nil &&
			(f.way == ReasonNamespaceDeleted || len(claims) > maxNamed) {
			commands = append(commands, in.stored(DataLoss, namespace).Commands()...)
			continue
		}
		for some := range slices.Chunk(claims, maxNamed) {
			commands = append(commands, in.acknowledgeEach(some)...)
		}
	}
	return commands
}

func (in *inquiry) acknowledgeEach(claims []*corev1.PersistentVolumeClaim) []runbook.Command {
	var acks []Acknowledgement
	for _, claim := range claims {
		acks = append(acks, in.stored(DataLoss, claim))
	}
	return acknowledgeAll(acks...)
}

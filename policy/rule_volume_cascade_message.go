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
	request := fmt.Sprintf("Deleting %s %s", ref.Resource(), ref)
	if f.way == ReasonScaledToNone || f.way == ReasonScaledDown {
		condition := "With"
		if set, _ := f.object.(*appsv1.StatefulSet); kinds.Of(in.request.Old) == kinds.Scale && !disks.DeletesWhenScaled(set) {
			condition = "If it has" // The set could not be read.
		}
		request = fmt.Sprintf("%s whenScaled: Delete, scaling %s %s", condition, ref.Resource(), ref)
	}
	if f.unlisted {
		m.add(request + " may delete PVCs, and their disks may be protected.")
		m.advise("The safe way: try again. If this lasts, fix the guard's access to the API server.")
		if kinds.Of(in.request.Old) == kinds.Scale {
			m.overrideWith("Or change spec.replicas in the StatefulSet itself, of which the guard can tell more without a read.")
		}
		return m
	}

	var names []string
	for _, claim := range f.affected {
		names = append(names, strings.TrimPrefix(claim.String(), homeNamespace(f.object)+"/"))
	}
	owner, _ := disks.OwnerOfKind(in.config.DataOwners, ref.APIVersion, ref.Kind)
	deletes, takes := in.surely("deletes", "may delete"), in.surely("takes away", "may take away")
	if owner.Caveat != "" {
		deletes, takes = "may delete", "may take away"
	}
	m.add(fmt.Sprintf("%s %s %s: %s.", request, deletes, runbook.Count(len(names), "PVC"), runbook.List(names)), owner.Caveat)
	if v.waiver == ReasonAutomation {
		return m
	}
	if f.protected {
		m.add(fmt.Sprintf("That %s %s.", takes, runbook.Count(f.protectedCount, "protected disk")))
	}
	in.describeTrash(&m, f.going)
	if len(f.unacknowledged) == 0 {
		return m
	}
	if f.way != ReasonNamespaceDeleted && len(f.unacknowledged) > maxNamed {
		m.add("An acknowledgement on a namespace covers every claim in it, and not only these.")
	}
	m.add(unlisted(f.unacknowledged))
	keep := "disks"
	if len(f.unacknowledged) == 1 {
		keep = "disk"
	}
	m.advise("The safe way: keep the "+keep+" for good, then repeat the "+in.verb()+":", retainAll(f.unacknowledged...)...)
	m.overrideWith("To accept the loss instead, then repeat the "+in.verb()+":", f.acknowledgeCommands(in)...)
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

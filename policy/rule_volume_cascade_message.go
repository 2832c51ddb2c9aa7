package policy

import (
	"fmt"
	"strings"

	"atmostone.io/atmostone/internal/disks"
	"atmostone.io/atmostone/internal/kinds"
	"atmostone.io/atmostone/internal/risk"
	"atmostone.io/atmostone/internal/wording"
	"atmostone.io/atmostone/policy/runbook"
)

func (f cascadeFinding) describe(in *inquiry, _ verdict) (m message) {
	ref := kinds.RefTo(f.object)
	request := fmt.Sprintf("Deleting %s %s", ref.Resource(), ref)
	if f.way == ReasonScaledToNone || f.way == ReasonScaledDown {
		request = fmt.Sprintf("With whenScaled: Delete, scaling %s %s", ref.Resource(), ref)
	}
	var names []string
	for _, claim := range f.affected {
		names = append(names, strings.TrimPrefix(claim.String(), homeNamespace(f.object)+"/"))
	}
	list := runbook.List(names)
	switch {
	case f.protected && len(names) == 0:
		m.add(request + " may destroy protected disks.")
	case f.protected && f.unsure:
		m.add(fmt.Sprintf("%s may destroy protected disks, by deleting claims such as %s.", request, list))
	case f.protected:
		m.add(fmt.Sprintf("%s destroys %s, by deleting %s.", request, runbook.Count(len(names), "protected disk"), list))
	case f.unsure:
		m.add(request + " may delete claims with members' data.")
	default:
		m.add(fmt.Sprintf("%s deletes %s with members' data: %s.", request, runbook.Count(len(names), "claim"), list))
	}
	if !f.protected {
		m.add(fmt.Sprintf("In a namespace with the label %s=true, no disk is destroyed until somebody says so.", disks.ProtectLabel))
		return m
	}

	m.add("The protection comes from the label " + disks.ProtectLabel + ".")
	accept := "To accept the loss instead, then repeat the " + in.verb() + ":"
	if len(f.claims) == 0 {
		m.advise("The safe way: try again. If this lasts, fix the guard's access to the API server.")
		m.overrideWith(accept, in.stored(risk.DataLoss, in.namespace(homeNamespace(f.object))).Commands()...)
		return m
	}
	if f.way != ReasonNamespaceDeleted && len(f.unacknowledged) > wording.MaxNamed {
		m.add("An acknowledgement on a namespace covers every claim in it, and not only these.")
	}
	m.advise("The safe way: keep the disks, then repeat the "+in.verb()+":", wording.RetainAll(f.unacknowledged)...)
	m.overrideWith(accept, f.acknowledgeCommands(in)...)
	return m
}

// acknowledgeCommands name the claims, or their namespace where that is what goes, or they are many. They never
// name the set or the custom resource, which is gone by the time that its claims are deleted.
func (f cascadeFinding) acknowledgeCommands(in *inquiry) (commands []string) {
	for _, claims := range wording.ByNamespace(f.unacknowledged) {
		if namespace := in.namespace(claims[0].Namespace); namespace != nil && (f.way == ReasonNamespaceDeleted || len(claims) > wording.MaxNamed) {
			commands = append(commands, in.stored(risk.DataLoss, namespace).Commands()...)
			continue
		}
		var acks []risk.Acknowledgement
		for _, claim := range claims[:min(len(claims), wording.MaxNamed)] {
			acks = append(acks, in.stored(risk.DataLoss, claim))
		}
		commands = append(commands, risk.SetAll(acks...)...)
	}
	return commands
}

package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// maxMachines is how many nodes stand for the cluster.
const maxMachines = 5

// probeMachines has the guard look at a few nodes, by a dry run on one member of each.
func (e *examination) probeMachines(ctx context.Context, session *kube.Session) (seen []machine.Machine, err error) {
	var asked []string
	for pod, err := range e.runningMembers(ctx, session, e.guard.Config.ExemptNamespaces) {
		if err != nil || len(asked) == maxMachines {
			return seen, err
		}
		if slices.Contains(asked, pod.Spec.NodeName) {
			continue
		}
		asked = append(asked, pod.Spec.NodeName)
		if reply := session.TryForceDelete(ctx, pod); len(reply.Observations) > 0 {
			seen = append(seen, machine.Machine{Name: pod.Spec.NodeName}.With(reply.Observations...))
		} else if reply.Forbidden() {
			return seen, reply.Err
		}
	}
	return seen, nil
}

// powerWords complete "power".
var powerWords = []struct {
	reading machine.Reading
	words   string
}{
	{machine.Up, "is on for"}, {machine.Off, "is off for"}, {machine.Stale, "is stale for"},
	{machine.Missing, "has no series for"}, {machine.Unknown, "cannot be read for"},
}

// sight is what the guard's own probes make of the nodes that were tried.
type sight struct {
	// power is the nodes by their reading. It is empty if the guard does not read power.
	power map[machine.Reading][]string
	// powerWrong means that some node has no fresh state, or reads as off while its kubelet reports.
	powerWrong bool
	// answered are the nodes that the witness heard, and unheard those that are running and that it did not.
	answered, unheard []string
	// silent are those that it did not hear either, and that may be off.
	silent []string
}

func sightOf(machines []machine.Machine) sight {
	s := sight{power: map[machine.Reading][]string{}}
	for _, m := range machines {
		running := m.From(machine.Lease).Reading == machine.Up || m.From(machine.Condition).Reading == machine.Troubled
		if reading := m.From(machine.Power).Reading; reading != machine.None {
			s.power[reading] = append(s.power[reading], m.Name)
			s.powerWrong = s.powerWrong || reading != machine.Up && (reading != machine.Off || running)
		}
		switch witness := m.From(machine.Witness).Reading; {
		case witness == machine.Up:
			s.answered = append(s.answered, m.Name)
		case running && (witness == machine.Silent || m.State.Troubled()):
			s.unheard = append(s.unheard, m.Name)
		case witness == machine.Silent:
			s.silent = append(s.silent, m.Name)
		}
	}
	return s
}

func (e *examination) checkMachines() Check {
	s := sightOf(e.machines.value)
	var power []string
	for _, p := range powerWords {
		if nodes := s.power[p.reading]; len(nodes) > 0 {
			power = append(power, p.words+" "+runbook.List(nodes))
		}
	}
	untried := len(e.machines.value) == 0
	switch {
	case untried && !e.guard.Dials && e.guard.Config.Power.URL == "":
	case untried && e.machines.err != nil:
		return notChecked("a dry run on a stateful pod", e.machines.err)
	case untried:
		return result(Skipped, "atmostone has looked at no node with a running stateful pod")
	}
	if len(power) == 0 {
		power = []string{"is not set up"}
	}
	witness, witnessFails := "has no address to try", true
	switch {
	case len(s.answered) > 0:
		witness, witnessFails = "reaches "+runbook.List(s.answered), false
	case !e.guard.Dials:
		witness = "is off"
	case len(s.unheard) > 0:
		witness = "does not reach " + runbook.List(s.unheard) + ", whose kubelet still reports"
	case len(s.silent) > 0:
		witness, witnessFails = "does not reach "+runbook.List(s.silent)+", which may be off", false
	default:
		witnessFails = false
	}
	detail := fmt.Sprintf("power %s; the check of the kubelet's port %s", strings.Join(power, ", and "), witness)

	powerSees := len(s.power[machine.Up]) > 0 || len(s.power) > 0 && !s.powerWrong
	const checkPower = "Check power.prometheus in atmostone's configuration: its selector must give each running node a fresh 1."
	switch seesNone := witnessFails && !powerSees; {
	case seesNone && len(s.power) == 0:
		return result(Warning, "atmostone can see no node: %s", detail).
			cure("It cannot tell a machine that is off from one that still runs. " +
				"Set up power.prometheus, or let atmostone reach the kubelets' port.")
	case seesNone:
		return e.withLog(result(Warning, "atmostone can see no node: %s", detail), checkPower)
	case s.powerWrong:
		return e.withLog(result(Warning, "%s", detail), checkPower)
	case !powerSees && len(s.answered) == 0:
		return result(Skipped, "%s", detail)
	}
	return result(OK, "%s", detail)
}

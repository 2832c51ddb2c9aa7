package policy

import (
	"testing"

	"atmostone.io/atmostone/policy/machine"
)

func TestFinalizerTable(t *testing.T) {
	checkTable(t, func(s finalizerSituation) []row {
		person, running, stopped := s.caller == Person, s.on == runningMember, s.node == machine.Fenced || s.node == machine.Gone
		frees := !person && running && s.freesName
		return []row{
			{person && s.on == otherObject, "finalizer_removed: deny, acknowledged warn"},
			{person && s.on == stoppedMember, "finalizer_removed: warn"},
			{person && running && !stopped, "finalizer_removed: deny, acknowledged warn"},
			{(person && running || frees) && stopped, "finalizer_removed: admit as node_stopped"},
			{frees && s.node == machine.Ready, "finalizer_removed: admit as automation"},
			{frees && s.node != machine.Ready && !stopped, "finalizer_removed: deny, acknowledged admit"},
			{!person && !frees, "nothing"},
		}
	}, []finalized{runningMember, stoppedMember, otherObject})
}

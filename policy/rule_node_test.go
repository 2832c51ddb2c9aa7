package policy

import (
	"testing"

	"atmostone.io/atmostone/policy/machine"
)

func TestNodeTable(t *testing.T) {
	checkTable(t, func(s nodeSituation) []row {
		deletes, taints := s.caller == Person && s.way == ReasonNodeDeleted, s.caller == Person && s.way == ReasonOutOfService
		warns := s.caller == Person && (s.node == machine.NotReady || s.node == machine.Unreachable || s.node == machine.Fenced)
		live := s.way == ReasonNodeDeleted && s.undrained && s.node != machine.Fenced
		return []row{
			{s.way == ReasonTaintLifted && warns, "taint_lifted: warn"},
			{s.way == ReasonTaintLifted && !warns, "nothing"},
			{s.caller == Automation && live, "node_deleted: deny, acknowledged admit"},
			{s.way != ReasonTaintLifted && s.caller == Automation && !live, string(s.way) + ": admit as automation"},
			{deletes && s.node != machine.Fenced, "node_deleted: deny, acknowledged warn"},
			{deletes && s.node == machine.Fenced && s.life != machine.SeenUp, "node_deleted: admit as node_stopped"},
			{deletes && s.node == machine.Fenced && s.life == machine.SeenUp, "node_deleted: warn as node_stopped"},
			{taints && s.life == machine.NoSign && !s.unconfirmed, "out_of_service: warn"},
			{taints && (s.life != machine.NoSign || s.unconfirmed), "out_of_service: deny, acknowledged warn"},
		}
	}, []Reason{ReasonNodeDeleted, ReasonOutOfService, ReasonTaintLifted})
}

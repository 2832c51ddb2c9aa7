package policy

import (
	"testing"

	"atmostone.io/atmostone/policy/machine"
)

func TestForceDeleteTable(t *testing.T) {
	checkTable(t, func(s forceSituation) []row {
		read, way := s.way != ReasonPodUnreadable, string(s.way)
		stopped := read && (s.node == machine.Fenced || s.node == machine.Gone)
		forced := s.way == ReasonForced && !stopped
		ready, silent := forced && s.node == machine.Ready, forced && s.node != machine.Ready
		return []row{
			{!read && s.specZero, "pod_unreadable: warn"},
			{!read && !s.specZero, "pod_unreadable: deny"},
			{stopped && !s.seenUp, way + ": admit as node_stopped"},
			{stopped && s.seenUp, way + ": warn as node_stopped"},
			{s.way == ReasonPhaseWritten && !stopped, "phase_written: deny, acknowledged warn"},
			{s.way == ReasonMarkRemoved && !stopped, "mark_removed: deny, acknowledged warn"},
			{silent && !s.specZero, "forced: deny, acknowledged warn"},
			{silent && s.specZero, "spec_zero_grace: deny, acknowledged warn"},
			{ready && s.shutDown, "instance_fenced: warn"},
			{ready && !s.shutDown && s.specZero, "spec_zero_grace: warn"},
			{ready && !s.shutDown && !s.specZero && s.overdue, "forced: deny, acknowledged warn"},
			{ready && !s.shutDown && !s.specZero && !s.overdue, "forced: deny"},
		}
	}, []Reason{ReasonForced, ReasonPodUnreadable, ReasonPhaseWritten, ReasonMarkRemoved})
}

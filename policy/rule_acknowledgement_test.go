package policy

import "testing"

func TestAcknowledgementTable(t *testing.T) {
	checkTable(t, func(s ackSituation) []row {
		return []row{
			{s.caller == Person && s.revives, "ack_revived: deny"},
			{s.caller == Person && !s.revives && s.futile, "ack_set: warn"},
			{s.caller == Automation || !s.revives && !s.futile, "ack_set: admit"},
		}
	})
}

package policy

import "testing"

func TestAcknowledgementTable(t *testing.T) {
	checkTable(t, func(s ackSituation) []row {
		return []row{
			{s.revives && (s.caller == Person || s.byKubectl), "ack_revived: deny"},
			{s.caller == Person && !s.revives && s.futile, "ack_set: warn"},
			{s.caller == Automation && (!s.revives || !s.byKubectl) || !s.revives && !s.futile, "ack_set: admit"},
		}
	})
}

package policy

import "testing"

func TestClaimTable(t *testing.T) {
	checkTable(t, func(s claimSituation) []row {
		person, protected := s.caller == Person, s.protected && !s.retained
		ordinary := person && !s.protected && !s.retained
		return []row{
			{protected && person, "protected_disk: deny, acknowledged warn"},
			{protected && !person && s.deployTool, "protected_disk: deny, acknowledged admit"},
			{!person && (!protected || !s.deployTool), "disk_deleted: admit as automation"},
			{person && s.retained && s.tie == TieNone, "nothing"},
			{person && s.retained && s.tie != TieNone, "disk_retained: warn"},
			{ordinary && s.tie == TieNone, "claim_deleted: warn"},
			{ordinary && s.tie == TieScaledAway, "scaled_away: warn"},
			{ordinary && (s.tie == TieMember || s.tie == TieUnknown), "disk_deleted: deny, acknowledged warn"},
		}
	})
}

func TestLabelTable(t *testing.T) {
	checkTable(t, func(s labelSituation) []row {
		return []row{{s.misspelt, "label_misspelt: warn"}, {!s.misspelt && s.removed, "label_removed: warn"}, {s == labelSituation{}, "label_set: admit"}}
	})
}

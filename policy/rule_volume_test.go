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
			{person && s.retained && s.usage == NoMember, "nothing"},
			{person && s.retained && s.usage != NoMember, "disk_retained: warn"},
			{ordinary && s.usage == NoMember, "claim_deleted: warn"},
			{ordinary && s.usage == ScaledAway, "scaled_away: warn"},
			{ordinary && (s.usage == UsedByMember || s.usage == UsageUnknown), "disk_deleted: deny, acknowledged warn"},
		}
	})
}

func TestLabelTable(t *testing.T) {
	checkTable(t, func(s labelSituation) []row {
		return []row{{s.misspelt, "label_misspelt: warn"}, {!s.misspelt && s.removed, "label_removed: warn"}, {s == labelSituation{}, "label_set: admit"}}
	})
}

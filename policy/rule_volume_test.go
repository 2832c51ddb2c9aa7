package policy

import "testing"

func memberRows(applies bool, tie Tie, retained bool) []row {
	member := applies && tie != TieNone
	return []row{
		{applies && tie == TieNone, "nothing"},
		{member && retained, "disk_retained: warn"},
		{member && !retained && tie == TieScaledAway, "scaled_away: warn"},
		{member && !retained && tie != TieScaledAway, "disk_deleted: deny, acknowledged warn"},
	}
}

func TestClaimTable(t *testing.T) {
	checkTable(t, func(s claimSituation) []row {
		person, guarded := s.caller == Person, s.protected && !s.routine
		stands := person && !s.protected && s.refusedBefore && !s.retained && s.tie != TieMember && s.tie != TieUnknown
		return append(memberRows(person && !s.protected && !stands, s.tie, s.retained),
			row{s.protected && s.routine, "protected_disk: admit as trusted"},
			row{guarded && person, "protected_disk: deny, acknowledged warn"},
			row{guarded && !person, "protected_disk: deny, acknowledged admit"},
			row{!s.protected && !person, "disk_deleted: admit as automation"},
			row{stands, "refusal_stands: deny, acknowledged warn"})
	})
}

func TestEditTable(t *testing.T) {
	checkTable(t, func(s editSituation) []row {
		deletes, inUse := s.way == ReasonDiskDeleted, s.way == ReasonClaimRefChanged || s.way == ReasonDetached
		return append(memberRows(deletes && !s.protected, s.tie, s.retained),
			row{s.protected && deletes, "protected_disk: deny, acknowledged warn"},
			row{s.protected && !deletes, string(s.way) + ": deny, acknowledged warn"},
			row{!s.protected && s.way == ReasonReleasedDiskDeleted, "released_disk_deleted: warn"},
			row{!s.protected && inUse && s.tie == TieNone, "nothing"},
			row{!s.protected && s.way == ReasonClaimRefChanged && s.tie != TieNone, "claim_ref_changed: deny, acknowledged warn"},
			row{!s.protected && s.way == ReasonDetached && s.tie != TieNone, "detached: warn"})
	}, []Reason{ReasonDiskDeleted, ReasonClaimRefChanged, ReasonReleasedDiskDeleted, ReasonDetached})
}

func TestCascadeTable(t *testing.T) {
	checkTable(t, func(s cascadeSituation) []row {
		strict, warned := s.protected && s.way != ReasonScaledDown, s.caller == Person && (s.protected || s.members)
		return []row{
			{strict, string(s.way) + ": deny, acknowledged warn"},
			{!strict && warned, string(s.way) + ": warn"},
			{!strict && !warned, "nothing"},
		}
	}, []Reason{ReasonNamespaceDeleted, ReasonOwnerDeleted, ReasonCRDDeleted, ReasonScaledToNone, ReasonScaledDown})
}

func TestLabelTable(t *testing.T) {
	checkTable(t, func(s labelSituation) []row {
		return []row{{s.misspelt, "label_misspelt: warn"}, {!s.misspelt && s.removed, "label_removed: warn"}, {s == labelSituation{}, "label_set: admit"}}
	})
}

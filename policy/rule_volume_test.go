package policy_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

// disk_verdicts_test.go has every other request about a disk, for each caller and level.
func TestClaimDelete(t *testing.T) {
	scaledAway := set(func(s *appsv1.StatefulSet) { s.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 1} })
	request := remove(claim())
	checkRows(t, defaults(), []row{
		{"a member's", with(volume(), set()), request, "deny disk_deleted or warn"},
		{"what may be a member's", with(volume()).failing(kinds.Set.All), request, "deny disk_deleted or warn"},
		{"scaled away", with(volume(), scaledAway), request, "warn scaled_away"},
		{"no member's", with(volume()), request, "warn claim_deleted"},
		{"retained, a member's", with(volume(retained), set()), request, "warn disk_retained"},
		{"retained, scaled away", with(volume(retained), scaledAway), request, "warn disk_retained"},
		{"retained, no member's", with(volume(retained)), request, "nothing"},
		{"by a deploy tool", with(volume(), set()), by(flux, request), "admit disk_deleted as automation"},

		{"protected", protecting(volume()), request, "deny protected_disk or warn"},
		{"protected and retained", protecting(volume(retained)), request, "nothing"},
		{"protected, by a deploy tool", protecting(volume()), by(flux, request), "deny protected_disk or admit"},
		{"the same, retained", protecting(volume(retained)), by(flux, request), "admit disk_deleted as automation"},
		{"protected, by a controller", protecting(volume()), by(controller, request), "admit disk_deleted as automation"},
	})
}

func TestLabels(t *testing.T) {
	checkRows(t, defaults(), []row{
		{"set", with(), update(namespace(), protect(namespace())), "admit label_set"},
		{"removed", with(), update(protect(claim()), claim()), "warn label_removed"},
		{"misspelt", with(), update(namespace(), labelled(namespace(), policy.ModeLabel, "Warn")), "warn label_misspelt"},
		{"misspelt and removed", with(), update(protect(claim()), labelled(claim(), "atmostone.io/protected", "true")), "warn label_misspelt"},
		{"somebody else's", with(), update(namespace(), labelled(namespace(), "team", "db")), "nothing"},
	})
}

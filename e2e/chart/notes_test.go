package chart

import (
	"strings"
	"testing"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/internal/dev/chart"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestNotesPromiseATrashOnlyWhereItWorks(t *testing.T) {
	cluster := controlplane.ForTest(t, controlplane.Options{})
	helm, err := programs.Path(t.Context(), programs.Helm)
	testutil.Must(t, err)
	for values, want := range map[string]bool{
		"":                     true,
		"config: {mode: warn}": true,
		"config: {mode: audit, rules: {volume: enforce}}": true,
		"config: {mode: audit}":                           false,
		"config: {rules: {volume: audit}}":                false,
		"config: {disks: {trash: {max: 0}}}":              false,
		"registration: {enabled: false}":                  false,
	} {
		testutil.Must(t, chart.Release{Cluster: cluster, Namespace: namespace}.Upgrade(t.Context(), values))
		notes, err := process.Output(cluster.Command(t.Context(), helm, "get", "notes", "atmostone", "--namespace", namespace))
		testutil.Must(t, err)
		if strings.Contains(notes, "kubectl atmostone trash") != want {
			t.Errorf("with %q, want the trash named: %v, got:\n%s", values, want, notes)
		}
	}
}

package chart

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestNotesPromiseATrashOnlyWhereItWorks(t *testing.T) {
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
		cmd := exec.CommandContext(t.Context(), helm, "install", "atmostone", "../../deploy/chart", "--namespace", namespace,
			"--dry-run=client", "--kubeconfig", os.DevNull, "--values=-")
		cmd.Stdin = strings.NewReader(values)
		output, err := process.Output(cmd)
		testutil.Must(t, err)
		_, notes, found := strings.Cut(output, "\nNOTES:\n")
		if !found || strings.Contains(notes, "kubectl atmostone trash") != want {
			t.Errorf("with %q, want the trash named: %v, got:\n%s", values, want, notes)
		}
	}
}

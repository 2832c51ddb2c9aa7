//go:build e2e

package monitoring

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestEveryAlertFiresAndStaysQuietAsItsCasesSay(t *testing.T) {
	files, err := filepath.Glob("testdata/*.yaml")
	testutil.Must(t, err)
	promtool := testutil.Installed(t, "promtool", "prometheus")
	_, err = process.Output(exec.CommandContext(t.Context(), promtool, append([]string{"test", "rules"}, files...)...))
	testutil.Must(t, err)

	var cases strings.Builder
	for _, file := range files {
		cases.WriteString(read(t, file))
	}
	seenFiring := captures(`alertname: (\w+)\s+exp_alerts:`, cases.String())
	if diff := cmp.Diff(alertNames(t), seenFiring); diff != "" {
		t.Errorf("alerts (-shipped +with a case that fires):\n%s", diff)
	}
}

package output

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy/runbook"
)

func TestYAMLKeepsTheOrderAndAddsTheConnectionFlagsToKubectlAlone(t *testing.T) {
	piped := runbook.Kubectl("db", "get", "pvc")
	piped.Into = new(runbook.Kubectl("", "patch", "pv"))
	var got strings.Builder
	testutil.Must(t, New(&got, "--context=a b").YAML(struct {
		Name  string         `json:"name"`
		None  []string       `json:"none"`
		Steps []runbook.Step `json:"steps"`
		Count int            `json:"count"`
	}{"\u009b2J", nil, []runbook.Step{runbook.Do("true", piped), runbook.Do("then", runbook.Verbatim("ps"))}, 2}))
	const want = `name: "\x9B2J"
none: []
steps:
  - text: "true"
    commands:
      - kubectl -n db get pvc '--context=a b' | xargs kubectl patch pv '--context=a b'
  - text: then
    commands:
      - ps
count: 2
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

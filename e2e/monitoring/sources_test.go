package monitoring

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"atmostone.io/atmostone/internal/dev/manual"
	"atmostone.io/atmostone/internal/dev/testutil"
)

const (
	chartDir      = "../../deploy/chart"
	alertsFile    = chartDir + "/files/alerts.yaml"
	dashboardFile = chartDir + "/files/dashboard.json"
	docsDir       = "../../docs/"
)

type ruleFile struct {
	Groups []struct {
		Name  string
		Rules []alert
	}
}

type alert struct {
	Alert, Expr, For    string
	Labels, Annotations map[string]string
}

func (f ruleFile) alerts() (all []alert) {
	for _, group := range f.Groups {
		all = append(all, group.Rules...)
	}
	return all
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testutil.Must(t, err)
	return string(text)
}

func alerts(t *testing.T) []alert {
	t.Helper()
	var file ruleFile
	testutil.Must(t, yaml.UnmarshalStrict([]byte(read(t, alertsFile)), &file))
	return some(t, "alerts", file.alerts())
}

// dashboardQueries gives each panel's queries, with the variables filled in as Grafana does.
func dashboardQueries(t *testing.T) (queries []query) {
	t.Helper()
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr string }
		}
	}
	testutil.Must(t, json.Unmarshal([]byte(read(t, dashboardFile)), &dashboard))
	variables := strings.NewReplacer("$cluster", ".*", "$__rate_interval", "10m0s", "$__range", "86400s")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, query(variables.Replace(target.Expr)))
		}
	}
	return some(t, "queries in the dashboard", queries)
}

// docQueries gives the page's promql blocks.
func docQueries(t *testing.T, page string) (queries []query) {
	t.Helper()
	blocks, err := manual.Page("docs/"+page).Blocks("promql", "")
	testutil.Must(t, err)
	for _, block := range blocks {
		queries = append(queries, query(block))
	}
	return queries
}

// some keeps a check of "every" item from passing because nothing was found.
func some[T any](t *testing.T, what string, items []T) []T {
	t.Helper()
	if len(items) == 0 {
		t.Fatalf("found no %s", what)
	}
	return items
}

// captures gives the first group of every match, sorted, without repeats.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return distinct(found)
}

func distinct(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

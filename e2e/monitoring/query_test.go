package monitoring

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// query is PromQL. Prometheus checks its syntax; these methods only pick out the names in it, which
// spares the guard's module a dependency on Prometheus's parser.
type query string

const grouping = `\b(?:by|on|without|ignoring)\s*\(([^)]*)\)`

var (
	// What holds words that are not metrics: label lists, calls, ranges and numbers with units.
	notMetrics = regexp.MustCompile(`(\{[^}]*\})|\w+\s+` + grouping + `|` + grouping + `|\w+\s*\(|\[[^\]]*\]|\b\d[\w.]*`)
	operators  = []string{"and", "or", "unless", "offset", "bool"}
)

// selectors are the metrics that the query reads, each with its label matchers.
func (q query) selectors() []string {
	bare := notMetrics.ReplaceAllStringFunc(string(q), func(match string) string {
		if strings.HasPrefix(match, "{") {
			return match
		}
		return " "
	})
	return slices.DeleteFunc(captures(`([a-zA-Z_][\w:]*(?:\{[^}]*\})?)`, bare), func(word string) bool {
		return slices.Contains(operators, word)
	})
}

// labels are those that the query groups or joins by.
func (q query) labels() []string {
	return captures(`(\w+)`, strings.Join(captures(grouping, string(q)), ","))
}

func TestTheNamesInAQueryAreFound(t *testing.T) {
	q := query(`sum by (rule, le) ((a{b=~"c[.]d", e="1"} unless typo offset 15m) or rate(f:g[5m])) > 0.5 and on (job) h`)
	if diff := cmp.Diff([]string{`a{b=~"c[.]d", e="1"}`, "f:g", "h", "typo"}, q.selectors()); diff != "" {
		t.Errorf("selectors (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]string{"job", "le", "rule"}, q.labels()); diff != "" {
		t.Errorf("labels (-want +got):\n%s", diff)
	}
}

package bench

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// table is what a measure found.
type table struct {
	title string
	rows  []row
}

// row is its cells.
type row []string

func (t table) String() string {
	var aligned, text strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, r := range t.rows {
		fmt.Fprintf(w, "  %s\t\n", strings.Join(r, "\t"))
	}
	_ = w.Flush() // a Builder takes every write
	text.WriteString(t.title + "\n")
	for line := range strings.Lines(aligned.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return text.String()
}

// figure is a row with no target.
func figure(label string, s samples, decimals int) row {
	return row{label, s.format(decimals)}
}

// againstOther takes the results of each of a run's builds. It returns no row unless there is another build.
func againstOther[R any](label string, results [][]R, of func(R) float64) []row {
	if len(results) < 2 {
		return nil
	}
	return []row{figure(label+", this build / the other", pluck(results[0], of).over(pluck(results[1], of)), 2)}
}

// atMost is a row whose median has a target.
func atMost(limit float64, label string, s samples, decimals int) row {
	verdict := "met"
	if s.median() > limit {
		verdict = "MISSED"
	}
	return append(figure(label, s, decimals), fmt.Sprintf("at most %.*f: %s", decimals, limit, verdict))
}

// never is a row that counts, over all rounds, what should not happen once.
func never(label string, s samples) row {
	return atMost(0, label, samples{s.sum()}, 0)
}

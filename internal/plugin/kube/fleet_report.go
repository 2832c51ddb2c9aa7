// Package fleet runs a verb on several clusters side by side, and gives each a row.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy/runbook"
)

// Cluster is how the verb came out on one context.
type Cluster struct {
	Context string `json:"context"`
	kube.Versions
	// ExitCode is the one that the verb would have on this cluster alone.
	ExitCode output.ExitCode `json:"exitCode"`
	Summary  string          `json:"summary"`
	// Report is the verb's own. There is none after an error, which Summary then gives.
	Report jsontext.Value `json:"report,omitzero"`
}

// Report is the result for all the clusters, in the order in which they were named.
type Report struct {
	Clusters []Cluster `json:"clusters"`

	// command is kubectl's arguments for one cluster, but for --context.
	command []string
}

// Survey looks at every context at once, and writes each row as soon as it is known. So a cluster that
// does not answer holds up nothing but the end.
func Survey(ctx context.Context, rows io.Writer, contexts, command []string, look func(context.Context, string) (Cluster, error)) (*Report, error) {
	report := &Report{Clusters: make([]Cluster, len(contexts)), command: command}
	table := table{out: output.New(rows), width: len("CONTEXT")}
	for _, name := range contexts {
		table.width = max(table.width, len(name))
	}
	table.row(output.Strong, "CONTEXT", "KUBERNETES", "GUARD", "EXIT", "SUMMARY")
	var looks sync.WaitGroup
	for i, name := range contexts {
		looks.Go(func() {
			c, err := look(ctx, name)
			if c.Context = name; err != nil {
				c.ExitCode, c.Summary = output.ExitError, "error: "+strings.Join(strings.Fields(err.Error()), " ")
			}
			// What an interrupted verb found says nothing of its cluster.
			if report.Clusters[i] = c; ctx.Err() == nil {
				table.row(output.ToneOf(c.ExitCode), name, cmp.Or(c.Kubernetes, "-"), cmp.Or(c.Guard, "-"), fmt.Sprint(c.ExitCode), c.Summary)
			}
		})
	}
	looks.Wait()
	return report, table.out.Err()
}

// table has fixed columns, since it cannot wait to measure its rows.
type table struct {
	mu    sync.Mutex
	out   *output.Printer
	width int
}

func (t *table) row(tone output.Tone, name, kubernetes, guard, code, summary string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.out.Sayf(tone, "%-*s   %-19s   %-12s   %-4s   %s", t.width, name, kubernetes, guard, code, summary)
}

func (r *Report) count(code output.ExitCode) (n int) {
	for _, c := range r.Clusters {
		if c.ExitCode == code {
			n++
		}
	}
	return n
}

// Code ranks findings above what could not be checked, as each verb does.
func (r *Report) Code() output.ExitCode {
	return output.ExitFor(r.count(output.ExitFindings) > 0, r.count(output.ExitError) > 0)
}

// Print follows the rows with the count, and the way to each cluster's details.
func (r *Report) Print(out *output.Printer) {
	out.Resume()
	out.Gap()
	out.Sayf(output.ToneOf(r.Code()), "%s: %d passed, %d failed, %d not fully checked.",
		runbook.Count(len(r.Clusters), "cluster"), r.count(output.ExitClean), r.count(output.ExitFindings), r.count(output.ExitError))
	var commands []string
	for _, c := range r.Clusters {
		if c.ExitCode != output.ExitClean {
			commands = append(commands, runbook.Kubectl("", slices.Concat(r.command, []string{"--context=" + c.Context})...))
		}
	}
	if len(commands) > 0 {
		out.Step("", runbook.Do("For the details:", commands...))
	}
}

package kube

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy/runbook"
)

type FleetRow struct {
	Context string `json:"context"`
	Versions
	// ExitCode is the one that the verb would have on this cluster alone.
	ExitCode output.ExitCode `json:"exitCode"`
	Summary  string          `json:"summary"`
	// Report is the verb's own. There is none after an error, which Summary then gives.
	Report jsontext.Value `json:"report,omitzero"`
}

// FleetReport is the result for all the clusters, in the order in which they were named.
type FleetReport struct {
	Clusters []FleetRow `json:"clusters"`

	// command is kubectl's arguments for one cluster, but for --context.
	command []string
}

// surveyFleet looks at every context at once, and writes each row as soon as it is known. So a cluster that
// does not answer holds up nothing but the end.
func surveyFleet(
	ctx context.Context, rows io.Writer, contexts, command []string, look func(context.Context, string) (FleetRow, error),
) (*FleetReport, error) {
	report := &FleetReport{Clusters: make([]FleetRow, len(contexts)), command: command}
	table := fleetTable{out: output.New(rows), width: len("CONTEXT")}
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
				table.row(output.ToneOf(c.ExitCode), name, cmp.Or(c.Kubernetes, "-"), cmp.Or(c.Guard, "-"),
					fmt.Sprint(c.ExitCode), c.Summary)
			}
		})
	}
	looks.Wait()
	return report, table.out.Err()
}

// fleetTable has fixed columns, since it cannot wait to measure its rows.
type fleetTable struct {
	mu    sync.Mutex
	out   *output.Printer
	width int
}

func (t *fleetTable) row(tone output.Tone, name, kubernetes, guard, code, summary string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.out.Sayf(tone, "%-*s   %-19s   %-12s   %-4s   %s", t.width, name, kubernetes, guard, code, summary)
}

func (r *FleetReport) count(code output.ExitCode) (n int) {
	for _, c := range r.Clusters {
		if c.ExitCode == code {
			n++
		}
	}
	return n
}

// Code ranks findings above what could not be checked, as each verb does.
func (r *FleetReport) Code() output.ExitCode {
	return output.ExitFor(r.count(output.ExitFindings) > 0, r.count(output.ExitError) > 0)
}

// Print follows the rows with the count, and the way to each cluster's details.
func (r *FleetReport) Print(out *output.Printer) {
	out.Resume()
	out.Gap()
	out.Sayf(output.ToneOf(r.Code()), "%s: %d passed, %d failed, %d not fully checked.",
		runbook.Count(len(r.Clusters), "cluster"), r.count(output.ExitClean), r.count(output.ExitFindings), r.count(output.ExitError))
	var commands []runbook.Command
	for _, c := range r.Clusters {
		if c.ExitCode != output.ExitClean {
			commands = append(commands, runbook.Kubectl("", r.command...).With("--context="+c.Context))
		}
	}
	if len(commands) > 0 {
		out.Step("", runbook.Do("For the details:", commands...))
	}
}

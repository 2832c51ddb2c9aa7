package scan

import (
	"fmt"
	"slices"
	"strings"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

type Kind string

const (
	SilentMember       Kind = "member_on_silent_node"
	StuckFinalizer     Kind = "stuck_on_finalizer"
	ZeroGrace          Kind = "zero_grace"
	AckInTemplate      Kind = "ack_in_template"
	LeftoverAck        Kind = "leftover_ack"
	OutOfService       Kind = "out_of_service_taint"
	Overlap            Kind = "overlap"
	NewDisk            Kind = "old_disk_in_trash"
	WaitsForGuard      Kind = "waits_for_guard"
	LocalVolumeInTrash Kind = "local_volume_in_trash"
	LostClaim          Kind = "lost_claim"
)

// The kinds of suggestion.
const (
	UnguardedDisk     Kind = "unguarded_single_writer"
	RollingUpdate     Kind = "rolling_update"
	ReleasedVolume    Kind = "released_volume"
	OpenRelease       Kind = "open_release"
	RetentionDeletes  Kind = "retention_deletes"
	UnknownDataOwner  Kind = "unknown_data_owner"
	ZeroGraceAccepted Kind = "zero_grace_accepted"
	HistoryUnread     Kind = "history_unread"
)

type section struct {
	kind  Kind
	title string
}

// sections has the most urgent first.
var sections = []section{
	{SilentMember, "STATEFUL POD ON A LOST NODE"},
	{Overlap, "TWO WRITERS"},
	{NewDisk, "OLD DISK IN THE TRASH"},
	{WaitsForGuard, "WAITS FOR ATMOSTONE"},
	{LocalVolumeInTrash, "WAITS FOR A LOCAL VOLUME"},
	{LostClaim, "LOST PVC"},
	{StuckFinalizer, "STUCK ON A FINALIZER"},
	{ZeroGrace, "GRACE PERIOD OF 0"},
	{AckInTemplate, "ACKNOWLEDGEMENT IN A TEMPLATE"},
	{LeftoverAck, "ACKNOWLEDGEMENT LEFT OVER"},
	{OutOfService, "OUT-OF-SERVICE TAINT"},
	{OpenRelease, "MOVED OFF A LOST NODE"},
	{RollingUpdate, "TWO WRITERS IN A ROLLOUT"},
	{ReleasedVolume, "RELEASED VOLUME"},
	{RetentionDeletes, "STATEFULSET THAT DELETES ITS PVCS"},
	{UnknownDataOwner, "UNKNOWN OWNER OF PVCS"},
	{UnguardedDisk, "ONE WRITER, AND NOT GUARDED"},
	{ZeroGraceAccepted, "GRACE PERIOD OF 0, ACCEPTED"},
	{HistoryUnread, "HISTORY NOT READ"},
}

func (k Kind) rank() int {
	return slices.IndexFunc(sections, func(s section) bool { return s.kind == k })
}

// maxCommands is how many commands the text shows for one piece of advice. The JSON has them all.
const maxCommands = 3

type Report struct {
	// Namespace is empty for the whole cluster.
	Namespace string     `json:"namespace,omitempty"`
	Guard     kube.Guard `json:"guard"`
	// Scanned counts the objects that were read, by resource.
	Scanned  map[string]int `json:"scanned"`
	Findings []Finding      `json:"findings"`
	// Suggestions are choices that could be safer. They do not change the exit code.
	Suggestions []Finding `json:"suggestions"`
	Tools       []Tool    `json:"tools"`
	NotChecked  []string  `json:"notChecked"`
}

// Finding is one thing to look at.
type Finding struct {
	Kind   Kind         `json:"kind"`
	Object kinds.Ref    `json:"object"`
	Detail string       `json:"detail"`
	Next   runbook.Step `json:"next"`
	// Otherwise is the less safe of two ways out.
	Otherwise *runbook.Step `json:"otherwise,omitempty"`
}

func (r *Report) findings() int {
	n := len(r.Findings)
	for _, tool := range r.Tools {
		if tool.Need == Required {
			n++
		}
	}
	return n
}

func (r *Report) Code() output.ExitCode {
	return output.ExitFor(r.findings() > 0, len(r.NotChecked) > 0)
}

// Print writes the count, and then a table and advice for each kind of finding.
func (r *Report) Print(out *output.Printer) {
	out.Say(output.ToneOf(r.Code()), r.Summary())
	out.Say(output.Plain, r.Guard.Caveat())
	for _, section := range sections {
		var rows []output.Row
		var steps []runbook.Step
		for _, finding := range slices.Concat(r.Findings, r.Suggestions) {
			if finding.Kind == section.kind {
				rows = append(rows, output.Cells(output.Plain, finding.Object.Noun(), finding.Detail))
				if steps = merge(steps, finding.Next); finding.Otherwise != nil {
					steps = merge(steps, *finding.Otherwise)
				}
			}
		}
		out.Gap()
		out.Table([]string{section.title, "DETAIL"}, rows)
		for _, step := range steps {
			out.Step("", step)
		}
	}
	var rows []output.Row
	for _, tool := range r.Tools {
		tone, setting := output.Plain, tool.Setting
		if tool.Need != Nothing {
			tone, setting = output.Caution, string(tool.Need)+": "+setting
		}
		rows = append(rows, output.Cells(tone, tool.Name, strings.TrimPrefix(tool.Account, policy.AccountPrefix), setting))
	}
	out.Gap()
	out.Table([]string{"TOOL", "ACCOUNT", "SETTING"}, rows)
	out.Section(output.Caution, "Not checked:", r.NotChecked)
}

// Summary is the report in one line.
func (r *Report) Summary() string {
	scope := "the cluster"
	if r.Namespace != "" {
		scope = "namespace " + r.Namespace
	}
	summary := fmt.Sprintf("%s in %s (%s, %s).", runbook.Count(r.findings(), "finding"), scope,
		runbook.Count(r.Scanned["pods"], "pod"), runbook.Count(r.Scanned["nodes"], "node"))
	if len(r.NotChecked) > 0 {
		summary += " Not everything could be checked."
	}
	return summary
}

// merge gathers the commands of steps that say the same. Those of one step stay together.
func merge(steps []runbook.Step, step runbook.Step) []runbook.Step {
	i := slices.IndexFunc(steps, func(s runbook.Step) bool { return s.Text == step.Text })
	if i < 0 {
		i, steps = len(steps), append(steps, runbook.Do(step.Text))
	}
	more := runbook.Verbatim("# and so on; -o json has them all")
	commands := &steps[i].Commands
	has := func(wanted runbook.Command) bool {
		return slices.ContainsFunc(*commands, func(c runbook.Command) bool { return c.String() == wanted.String() })
	}
	switch {
	case len(step.Commands) == 0 || has(step.Commands[0]) || has(more):
	case len(*commands) < maxCommands:
		*commands = append(*commands, step.Commands...)
	default:
		*commands = append(*commands, more)
	}
	return steps
}

package history

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"atmostone.io/atmostone/internal/config"
	stored "atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// Audit is what enforce would have refused.
type Audit struct {
	Source  string         `json:"source"`
	Dropped stored.Dropped `json:"dropped,omitzero"`
	// Counts has automation's first, and then the larger.
	Counts []Advised `json:"counts"`
}

// Advised is a count, with what can be done about it.
type Advised struct {
	stored.Count
	Steps []runbook.Step `json:"steps"`
}

// showAudit selects the counts whose last request is recent enough, and that may include the query's namespace.
func showAudit(ctx context.Context, s *kube.Session, g kube.Guard, q Query) (*Audit, error) {
	store, h, err := read(ctx, s, g)
	if err != nil {
		return nil, err
	}
	a := &Audit{Source: store.String(), Dropped: h.WouldDeny.Dropped}
	for _, c := range h.WouldDeny.Counts {
		if (q.Since == 0 || s.Now().Sub(c.Last) <= q.Since) && (q.Namespace == "" || c.Namespaces[q.Namespace]+c.Elsewhere > 0) {
			a.Counts = append(a.Counts, Advised{c, advise(c, g.Config.ModeFloor)})
		}
	}
	slices.SortStableFunc(a.Counts, func(x, y Advised) int {
		return cmp.Or(cmp.Compare(y.Caller, x.Caller), cmp.Compare(y.Requests, x.Requests))
	})
	return a, nil
}

func advise(c stored.Count, floor policy.Mode) (steps []runbook.Step) {
	setting := func(condition, format string, args ...any) {
		steps = append(steps, runbook.Do("If "+condition+", add to the configuration:", runbook.Verbatim(fmt.Sprintf(format, args...))))
	}
	switch c.Setting {
	case policy.SettingTrusted:
		setting("it makes sure that the pods have stopped", "trusted: [{user: %q, nodeStates: [%s]}]", c.User, trustedStates(c.NodeStates))
	case policy.SettingExtraOperators:
		setting("it deletes PVCs in its routine work", "disks: {extraOperators: [%q]}", c.User)
	case policy.SettingExtraAutomation:
		setting("it is a controller", "extraAutomation: [%q]", c.User)
	case policy.SettingPeople:
	}
	namespaces := busiest(c)
	switch {
	case c.Hazard == policy.ReasonForced:
		steps = append(steps, runbook.Do("In a script, change --force to --now, which waits for the kubelet."))
	case c.Rule == policy.RuleZeroGrace || c.Hazard == policy.ReasonSpecZeroGrace:
		steps = append(steps, runbook.Do("Give the pods a terminationGracePeriodSeconds of 1 or more."))
	case c.Rule == policy.RuleVolume && c.Setting == policy.SettingExtraAutomation && len(namespaces) > 0:
		setting("these disks never matter", `disks: {disposable: {namespaces: ["%s"]}}`, strings.Join(namespaces, `", "`))
	}
	if c.Caller == policy.Person {
		return append(steps, runbook.Do("A person needs no setting: warn mode shows them the safe way."))
	}
	if len(namespaces) > 0 && slices.Contains(policy.Rules(), c.Rule) && floor != policy.Enforce {
		label := slices.Concat([]string{"label", "namespace"}, namespaces, []string{policy.ModeLabelOf(c.Rule) + "=warn"})
		steps = append(steps, runbook.Do("To have this rule only warn there, for every user:", runbook.Kubectl("", label...)))
	}
	return steps
}

// trustedStates are those that were seen, or Any if the setting has no name for one of them.
func trustedStates(seen []machine.NodeState) string {
	var names []string
	for _, state := range seen {
		if state != machine.Ready && state != machine.NotReady && state != machine.Unreachable {
			return config.AnyState
		}
		names = append(names, state.String())
	}
	return cmp.Or(strings.Join(names, ", "), config.AnyState)
}

func busiest(c stored.Count) []string {
	return slices.SortedFunc(maps.Keys(c.Namespaces), func(a, b string) int {
		return cmp.Or(cmp.Compare(c.Namespaces[b], c.Namespaces[a]), cmp.Compare(a, b))
	})
}

func (a *Audit) requestsBy(caller policy.Caller) (n int) {
	for _, c := range a.Counts {
		if c.Caller == caller {
			n += c.Requests
		}
	}
	return n
}

// Code is that of findings if enforce would break some automation.
func (a *Audit) Code() output.ExitCode {
	return output.ExitFor(a.requestsBy(policy.Automation) > 0, false)
}

// Summary is the last line, and a cluster's row among several.
func (a *Audit) Summary() string {
	if len(a.Counts) == 0 {
		return "No request is on record that enforce would have refused."
	}
	return fmt.Sprintf("Enforce would have refused %s by automation, and %d by people.",
		runbook.Count(a.requestsBy(policy.Automation), "request"), a.requestsBy(policy.Person))
}

// Print gives each count a paragraph.
func (a *Audit) Print(p *output.Printer) {
	for _, c := range a.Counts {
		p.Gap()
		p.Sayf(output.Strong, "%s (%s): %s against the rule %s (%s)", c.User, c.Caller, runbook.Count(c.Requests, "request"),
			c.Rule, c.Hazard)
		var places []string
		for _, name := range busiest(c.Count) {
			places = append(places, fmt.Sprintf("%s (%d)", name, c.Namespaces[name]))
		}
		if c.Elsewhere > 0 {
			places = append(places, fmt.Sprintf("other namespaces (%d)", c.Elsewhere))
		}
		if p.Say(output.Plain, "  When: "+span(c.First, c.Last)); len(places) > 0 {
			p.Say(output.Plain, "  In:   "+strings.Join(places, ", "))
		}
		p.Say(output.Plain, "  Last: "+c.Example)
		for _, step := range c.Steps {
			p.Step("  ", step)
		}
	}
	if p.Gap(); a.Dropped.Entries > 0 {
		p.Sayf(output.Caution, "There was no room for %s, the newest from %s. atmostone's log has them.",
			runbook.Count(a.Dropped.Entries, "older count"), stored.Stamp(a.Dropped.Newest))
	}
	p.Say(output.ToneOf(a.Code()), a.Summary())
}

func AuditCommand(p *kube.Plugin) *cobra.Command {
	var query Query
	cmd := p.Surveying(&cobra.Command{
		Use:   "audit",
		Short: "Say what enforce would have refused, and which setting fits each",
		Long: `Say what enforce would have refused, and which setting fits each.

In audit and warn mode atmostone counts those requests by user, rule and namespace.
The exit code is 1 if any came from automation, which enforce would break.`,
		Example:           `  kubectl atmostone audit --since 168h --all-contexts`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE: func(*cobra.Command, []string) error {
			query.Namespace = p.Namespace()
			return checkSince(query.Since)
		},
	}, func(ctx context.Context, session *kube.Session, guard kube.Guard, _ io.Writer) (kube.Summarised, error) {
		return showAudit(ctx, session, guard, query)
	})
	cmd.Flags().DurationVar(&query.Since, "since", 0, "leave out the users whose last such request is older than this, such as 168h")
	return cmd
}

package history

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"atmostone.io/atmostone/internal/plugin/kube"
)

func Command(p *kube.Plugin) *cobra.Command {
	var query Query
	var dealtWith bool
	var reason string
	cmd := p.Reporting(&cobra.Command{
		Use:   "history [TYPE/NAME]",
		Short: "Say who overrode what, when, why, and what came of it",
		Long: `Say who overrode what, when, why, and what came of it.

It reads a ConfigMap, and so works while atmostone is down. It covers the whole cluster
unless -n names a namespace. The exit code is 1 while it shows an overlap, a time in
which a pod ran twice, that nobody has dealt with.`,
		Example: `  kubectl atmostone history --since 12h
  kubectl atmostone history node/n7 -o json
  kubectl atmostone history pod/pg-0 -n db --dealt-with --reason 'restored from backup'`,
		ValidArgsFunction: p.CompleteTarget(Kinds),
	}, func(cmd *cobra.Command, args []string) (_ kube.Report, err error) {
		if query.Namespace = p.Namespace(); len(args) > 0 {
			if query.Target, err = Kinds.ParseOne(args); err != nil {
				return nil, err
			}
		}
		switch given := strings.TrimSpace(reason) != ""; {
		case dealtWith != given:
			return nil, errors.New("--dealt-with and --reason go together")
		case dealtWith && (query.Target.Kind == nil || query.Target.Kind.Namespaced && query.Namespace == ""):
			return nil, errors.New("--dealt-with needs node/NAME, or pod/NAME with -n")
		}
		if err := cmp.Or(checkSince(query.Since), kube.CheckReason(reason)); err != nil {
			return nil, err
		}
		session, guard, err := p.Connect(cmd.Context())
		if err != nil {
			return nil, err
		}
		if dealtWith {
			return markDealtWith(cmd.Context(), session, guard, query, reason)
		}
		return Show(cmd.Context(), session, guard, query)
	})
	cmd.Flags().DurationVar(&query.Since, "since", 0, "show only what is newer than this, such as 12h")
	cmd.Flags().BoolVar(&dealtWith, "dealt-with", false, "mark the overlaps of a pod or a node as dealt with, which ends their alert")
	cmd.Flags().StringVar(&reason, "reason", "", "with --dealt-with, the `TEXT` that says what was checked")
	return cmd
}

func checkSince(since time.Duration) error {
	if since < 0 {
		return errors.New("--since takes a length of time, such as 12h")
	}
	return nil
}

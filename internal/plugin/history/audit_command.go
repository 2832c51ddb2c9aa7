package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"atmostone.io/atmostone/internal/plugin/history"
	"atmostone.io/atmostone/internal/plugin/kube"
)

func (p *plugin) auditCommand() *cobra.Command {
	var query history.Query
	cmd := p.surveying(&cobra.Command{
		Use:   "audit",
		Short: "Say what enforce would have refused, and which setting fits each",
		Long: `Say what enforce would have refused, and which setting fits each.

In audit and warn mode the guard counts those requests by user, rule and namespace.
The exit code is 1 if any came from automation, which enforce would break.`,
		Example:           `  kubectl atmostone audit --since 168h --all-contexts`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE: func(*cobra.Command, []string) error {
			query.Namespace = *p.connection.Namespace
			return checkSince(query.Since)
		},
	}, func(ctx context.Context, session *kube.Session, guard kube.Guard, _ io.Writer) (summarised, error) {
		return history.ShowAudit(ctx, session, guard, query)
	})
	cmd.Flags().DurationVar(&query.Since, "since", 0, "leave out the users whose last such request is older than this, such as 168h")
	return cmd
}

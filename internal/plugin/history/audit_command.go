package history

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"atmostone.io/atmostone/internal/plugin/kube"
)

// AuditCommand returns the verb audit.
func AuditCommand(p *kube.Plugin) *cobra.Command {
	var query Query
	cmd := p.Surveying(&cobra.Command{
		Use:   "audit",
		Short: "Say what enforce would have refused, and which setting fits each",
		Long: `Say what enforce would have refused, and which setting fits each.

In audit and warn mode the guard counts those requests by user, rule and namespace.
The exit code is 1 if any came from automation, which enforce would break.`,
		Example:           `  kubectl atmostone audit --since 168h --all-contexts`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE: func(*cobra.Command, []string) error {
			query.Namespace = p.Namespace()
			return checkSince(query.Since)
		},
	}, func(ctx context.Context, session *kube.Session, guard kube.Guard, _ io.Writer) (kube.Summarised, error) {
		return ShowAudit(ctx, session, guard, query)
	})
	cmd.Flags().DurationVar(&query.Since, "since", 0, "leave out the users whose last such request is older than this, such as 168h")
	return cmd
}

package scan

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
)

func Command(p *kube.Plugin) *cobra.Command {
	cmd := p.Surveying(&cobra.Command{
		Use:   "scan",
		Short: "List what in a cluster is at risk, stuck or left over",
		Long: `List what in a cluster is at risk, stuck or left over.

It finds stateful pods that are on an unreachable node or ran twice, PVCs that are
lost, stuck or on a new disk while the old one is in the trash, objects stuck on
finalizers, grace periods of 0, leftover acknowledgements and taints, and tools that
need a setting. It only reads, needs no install, and covers the whole cluster unless
-n names a namespace.`,
		Example: `  kubectl atmostone scan -n db
  kubectl atmostone scan --all-contexts`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, session *kube.Session, guard kube.Guard, stderr io.Writer) (kube.Summarised, error) {
		return Scan(ctx, session, guard, p.Namespace(), output.NewProgress(stderr, session.Now))
	})
	p.AddAllNamespaces(cmd)
	return cmd
}

package cli

import (
	"github.com/spf13/cobra"

	"atmostone.io/atmostone/internal/plugin/explain"
)

func (p *plugin) explainCommand() *cobra.Command {
	return p.reporting(&cobra.Command{
		Use:   "explain TYPE/NAME",
		Short: "Say why an object is stuck, and what deleting it would destroy",
		Long: `Say why a pod, StatefulSet, node, namespace, claim or volume is stuck, and which
disks would go with it. For a volume in the trash, say how to get it back.

It shows the evidence with its age, what the guard would answer, and the next
steps, safest first. It changes nothing, and works with no guard installed.`,
		Example: `  kubectl atmostone explain pod/pg-0 -n db
  kubectl atmostone explain statefulset/pg -n db
  kubectl atmostone explain node/n7 -o json`,
		ValidArgsFunction: p.completeTarget(explain.Kinds),
	}, func(cmd *cobra.Command, args []string) (report, error) {
		target, err := oneTarget(explain.Kinds, args)
		if err != nil {
			return nil, err
		}
		session, guard, err := p.connect(cmd.Context())
		if err != nil {
			return nil, err
		}
		return explain.Explain(cmd.Context(), session, guard, target)
	})
}

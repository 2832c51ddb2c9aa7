package explain

import (
	"github.com/spf13/cobra"

	"atmostone.io/atmostone/internal/plugin/kube"
)

func Command(p *kube.Plugin) *cobra.Command {
	return p.Reporting(&cobra.Command{
		Use:   "explain TYPE/NAME",
		Short: "Say why an object is stuck, and what deleting it would destroy",
		Long: `Say why a pod, StatefulSet, node, namespace, PVC or volume is stuck, and which
disks would go with it. For a volume in the trash, say how to get it back.

It shows the evidence with its age, what atmostone would answer, and the next
steps, safest first. It changes nothing, and works without an install.`,
		Example: `  kubectl atmostone explain pod/pg-0 -n db
  kubectl atmostone explain statefulset/pg -n db
  kubectl atmostone explain node/n7 -o json`,
		ValidArgsFunction: p.CompleteTarget(Kinds),
	}, func(cmd *cobra.Command, args []string) (kube.Report, error) {
		target, err := Kinds.ParseOne(args)
		if err != nil {
			return nil, err
		}
		session, guard, err := p.Connect(cmd.Context())
		if err != nil {
			return nil, err
		}
		return Explain(cmd.Context(), session, guard, target)
	})
}

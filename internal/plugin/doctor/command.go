package doctor

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy"
)

func Command(p *kube.Plugin) *cobra.Command {
	var options Options
	var expected string
	cmd := p.Surveying(&cobra.Command{
		Use:   "doctor",
		Short: "Prove that atmostone protects this cluster, or say why it does not",
		Long: `Prove that atmostone protects this cluster, or say why it does not.

It sends dry runs that atmostone must refuse, and checks the registration, the
mode, the trash, the replicas, the certificate, atmostone's rights and history, and
whether it can see the machines. It changes nothing. With -n, the dry runs
go to that namespace.`,
		Example: `  kubectl atmostone doctor --all-contexts --strict
  kubectl atmostone doctor --contexts staging-1,staging-2 --expect-mode audit`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if options.Namespace = p.Namespace(); !cmd.Flags().Changed("expect-mode") {
				return nil
			}
			if options.ExpectedMode = new(policy.Mode); options.ExpectedMode.UnmarshalText([]byte(expected)) != nil {
				return fmt.Errorf("--expect-mode is %q: choose enforce, warn or audit", expected)
			}
			return nil
		},
	}, func(ctx context.Context, session *kube.Session, guard kube.Guard, _ io.Writer) (kube.Summarised, error) {
		return Examine(ctx, session, guard, options), nil
	})
	cmd.Flags().BoolVar(&options.Strict, "strict", false, "fail on a warning too, and on any check that could not be made")
	cmd.Flags().StringVar(&expected, "expect-mode", "", "pass only if every rule is in this `MODE`: enforce, warn or audit")
	kube.CompleteFlag(cmd, "expect-mode", cobra.FixedCompletions([]string{"enforce", "warn", "audit"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/plugin/ack"
	"atmostone.io/atmostone/internal/plugin/check"
	"atmostone.io/atmostone/internal/plugin/doctor"
	"atmostone.io/atmostone/internal/plugin/explain"
	"atmostone.io/atmostone/internal/plugin/history"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/release"
	"atmostone.io/atmostone/internal/plugin/scan"
	"atmostone.io/atmostone/internal/plugin/trash"
)

func rootCommand(streams genericiooptions.IOStreams) (*cobra.Command, *kube.Plugin) {
	root := &cobra.Command{
		Use:   "kubectl-atmostone",
		Short: "Get a deleted disk back, or free a stuck pod without a second writer",
		Long: `Get a deleted disk back, or free a stuck pod without a second writer.

A "stateful pod" is one that must never run twice, such as a StatefulSet's. Start with
trash or explain: they change nothing, and work while atmostone's server is down.
The exit code is 0 when all is well, 1 on findings or a refused release, and 2 on an error.`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl atmostone"},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())
	})

	p := kube.NewPlugin(root, streams)
	root.AddCommand(ack.Command(p), check.Command(p), doctor.Command(p), explain.Command(p), release.Command(p), scan.Command(p))
	root.AddCommand(history.Command(p), history.AuditCommand(p), trash.Command(p), trash.RestoreCommand(p), trash.PurgeCommand(p))
	root.AddCommand(optionsCommand(root), &cobra.Command{
		Use:   "version",
		Short: "Print the plugin's version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "kubectl-atmostone", config.Version())
			return err
		},
	})
	return root, p
}

func optionsCommand(root *cobra.Command) *cobra.Command {
	return &cobra.Command{
		Use:   "options",
		Short: "List kubectl's flags that every verb takes",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			root.PersistentFlags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = false })
			_, err := fmt.Fprint(cmd.OutOrStdout(), root.PersistentFlags().FlagUsages())
			return err
		},
	}
}

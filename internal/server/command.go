// Package server is the program atmostone: its command line, its wiring and its lifecycle.
package server

import (
	"fmt"

	"github.com/spf13/cobra"

	"atmostone.io/atmostone/internal/config"
)

// NewCommand returns the command line of the program atmostone.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "atmostone",
		Short:             "An admission webhook that refuses dangerous deletes, and keeps deleted disks in a trash",
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())
	})
	root.AddCommand(newServeCommand(), newRegistrationCommand(), &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "atmostone", config.Version())
			return err
		},
	})
	return root
}

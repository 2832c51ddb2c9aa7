package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
)

// report is what a verb found or did.
type report interface {
	Print(*output.Printer)
	Code() output.ExitCode
}

// reporting makes cmd print the report that run returns, in the format that -o asks for.
func (p *plugin) reporting(cmd *cobra.Command, run func(cmd *cobra.Command, args []string) (report, error)) *cobra.Command {
	format := formatText
	cmd.Flags().VarP(&format, "output", "o", "the `FORMAT` of the output: text, json or yaml")
	completeFlag(cmd, "output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result, err := run(cmd, args)
		// A report that was cut short may mislead, but what was written must be told.
		if writes, ok := result.(interface{ Wrote() bool }); cmd.Context().Err() != nil && (!ok || !writes.Wrote()) {
			return errors.New("interrupted")
		}
		if err != nil {
			return err
		}
		out := p.printer()
		switch format {
		case formatJSON:
			err = out.JSON(result)
		case formatYAML:
			err = out.YAML(result)
		default:
			result.Print(out)
		}
		p.code = result.Code()
		return errors.Join(err, out.Err())
	}
	return cmd
}

type format string

const (
	formatText format = "text"
	formatJSON format = "json"
	formatYAML format = "yaml"
)

var formats = []string{string(formatText), string(formatJSON), string(formatYAML)}

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	if *f = format(value); !slices.Contains(formats, value) {
		return errors.New("choose text, json or yaml")
	}
	return nil
}

// dryRun is a boolean flag that also takes the values that kubectl has taught people to type.
type dryRun bool

func addDryRun(cmd *cobra.Command, value *bool) {
	cmd.Flags().VarPF((*dryRun)(value), "dry-run", "", "have the API server judge the change, and store nothing").NoOptDefVal = "true"
}

func (d *dryRun) String() string   { return strconv.FormatBool(bool(*d)) }
func (d *dryRun) Type() string     { return "bool" }
func (d *dryRun) IsBoolFlag() bool { return true }

func (d *dryRun) Set(value string) error {
	switch value {
	case "true", "server", "client":
		*d = true
	case "false", "none":
		*d = false
	default:
		return errors.New("give it no value, or one of server and none")
	}
	return nil
}

// addAllNamespaces takes the flag that people type from habit, on a verb that covers the whole cluster anyway.
func (p *plugin) addAllNamespaces(cmd *cobra.Command) {
	all := cmd.Flags().BoolP("all-namespaces", "A", false, "cover the whole cluster, as it does without -n")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *all && *p.connection.Namespace != "" {
			return errors.New("choose --all-namespaces or --namespace")
		}
		return nil
	}
}

// oneTarget reads the arguments of a verb that takes one object.
func oneTarget(choices kube.Kinds, args []string) (kube.Target, error) {
	targets, err := choices.Parse(args)
	if err != nil {
		return kube.Target{}, err
	}
	if len(targets) > 1 {
		return kube.Target{}, fmt.Errorf("name one object, not %d", len(targets))
	}
	return targets[0], nil
}

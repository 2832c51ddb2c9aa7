package kube

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/runbook"
)

// Report is what a verb found or did.
type Report interface {
	Print(*output.Printer)
	Code() output.ExitCode
}

// Reporting makes cmd print the report that run returns, in the format that -o asks for.
func (p *Plugin) Reporting(cmd *cobra.Command, run func(cmd *cobra.Command, args []string) (Report, error)) *cobra.Command {
	format := formatText
	cmd.Flags().VarP(&format, "output", "o", "the `FORMAT` of the output: text, json or yaml")
	CompleteFlag(cmd, "output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result, err := run(cmd, args)
		// A report that was cut short may mislead, but what was written must be told.
		if writes, ok := result.(interface{ Wrote() bool }); cmd.Context().Err() != nil && (!ok || !writes.Wrote()) {
			return errors.New("interrupted")
		}
		if err != nil {
			return err
		}
		out := p.Printer()
		switch format {
		case formatJSON:
			err = out.JSON(result)
		case formatYAML:
			err = out.YAML(result)
		default:
			result.Print(out)
		}
		p.Code = result.Code()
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

func AddDryRun(cmd *cobra.Command, value *bool) {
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

// AddAllNamespaces takes the flag that people type from habit, on a verb that covers the whole cluster anyway.
func (p *Plugin) AddAllNamespaces(cmd *cobra.Command) {
	all := cmd.Flags().BoolP("all-namespaces", "A", false, "cover the whole cluster, as it does without -n")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *all && p.Namespace() != "" {
			return errors.New("choose --all-namespaces or --namespace")
		}
		return nil
	}
}

// CheckReason refuses a --reason, of any verb, that would be cut short or is a placeholder.
func CheckReason(reason string) error {
	switch {
	case runbook.Excerpt(reason) != reason:
		return errors.New("--reason is longer than the audit trail keeps: shorten it, or link to the rest")
	case strings.TrimSpace(reason) != "" && policy.OwnReason(reason) == "":
		return fmt.Errorf("--reason %q is a placeholder: replace it with your own words", reason)
	}
	return nil
}

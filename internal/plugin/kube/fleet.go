package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// Summarised is a report that a row can stand for.
type Summarised interface {
	Report
	Summary() string
}

// survey is a verb's work on one cluster. It shows its progress on stderr.
type survey func(ctx context.Context, session *Session, guard Guard, stderr io.Writer) (Summarised, error)

// Surveying is [Plugin.Reporting] for a verb that also takes several contexts.
func (p *Plugin) Surveying(cmd *cobra.Command, run survey) *cobra.Command {
	var named []string
	var all bool
	cmd.Flags().StringSliceVar(&named, "contexts", nil, "look at the clusters of these `CONTEXTS` side by side, and print a row for each")
	cmd.Flags().BoolVar(&all, "all-contexts", false, "do that for every context of the kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("contexts", "all-contexts")
	CompleteFlag(cmd, "contexts", p.completeContext)
	return p.Reporting(cmd, func(cmd *cobra.Command, _ []string) (Report, error) {
		if !all && !cmd.Flags().Changed("contexts") {
			session, guard, err := p.Connect(cmd.Context())
			if err != nil {
				return nil, err
			}
			return run(cmd.Context(), session, guard, p.ErrOut)
		}
		if err := refuseOneClustersFlags(cmd); err != nil {
			return nil, err
		}
		contexts, err := p.contexts(named, all)
		if err != nil {
			return nil, err
		}
		rows := p.Out
		if cmd.Flag("output").Value.String() != string(formatText) {
			rows = io.Discard
		}
		return surveyFleet(cmd.Context(), rows, contexts, commandForOne(cmd), func(ctx context.Context, name string) (FleetRow, error) {
			return p.surveyContext(ctx, name, run)
		})
	})
}

// sharedFlags are the global flags that mean the same in every cluster.
var sharedFlags = []string{
	"kubeconfig", "config", "namespace", "request-timeout", "disable-compression", "as", "as-uid", "as-group", "as-user-extra",
}

// refuseOneClustersFlags keeps a credential from going to every cluster, and one server from answering for them all.
func refuseOneClustersFlags(cmd *cobra.Command) (err error) {
	cmd.InheritedFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains(sharedFlags, flag.Name) {
			err = fmt.Errorf("--%s is for one cluster, and does not go with --contexts or --all-contexts", flag.Name)
		}
	})
	return err
}

// commandForOne returns the words of the command line without the fleet's flags, or those that the printer repeats.
func commandForOne(cmd *cobra.Command) []string {
	words := []string{"atmostone", cmd.Name()}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if slices.Contains([]string{"namespace", "config", "strict", "expect-mode", "since"}, flag.Name) {
			words = append(words, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	return words
}

func (p *Plugin) contexts(named []string, all bool) (contexts []string, err error) {
	raw, err := p.connection.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, err
	}
	if all {
		named = slices.Sorted(maps.Keys(raw.Contexts))
	}
	for _, name := range named {
		if raw.Contexts[name] == nil {
			return nil, fmt.Errorf("the kubeconfig has no context %q", name)
		}
		if !slices.Contains(contexts, name) {
			contexts = append(contexts, name)
		}
	}
	if len(contexts) == 0 {
		return nil, errors.New("there is no context to look at: name some with --contexts, or set KUBECONFIG")
	}
	return contexts, nil
}

// surveyContext runs the verb as if with --context, so that the commands in its report name that cluster.
func (p *Plugin) surveyContext(ctx context.Context, name string, run survey) (row FleetRow, err error) {
	connection := genericclioptions.NewConfigFlags(true)
	connection.Context, connection.KubeConfig, connection.Namespace = &name, p.connection.KubeConfig, p.connection.Namespace
	connection.Timeout, connection.DisableCompression = p.connection.Timeout, p.connection.DisableCompression
	connection.Impersonate, connection.ImpersonateUID = p.connection.Impersonate, p.connection.ImpersonateUID
	connection.ImpersonateGroup, connection.ImpersonateUserExtra = p.connection.ImpersonateGroup, p.connection.ImpersonateUserExtra
	var document bytes.Buffer
	one := &Plugin{IOStreams: genericiooptions.IOStreams{Out: &document}, connection: connection, ConfigFile: p.ConfigFile}

	session, guard, err := one.Connect(ctx)
	if err != nil {
		return row, err
	}
	row.Versions = session.Versions(ctx, guard)
	result, err := run(ctx, session, guard, io.Discard)
	if err != nil {
		return row, err
	}
	if err := one.Printer().JSON(result); err != nil {
		return row, err
	}
	row.ExitCode, row.Summary, row.Report = result.Code(), result.Summary(), document.Bytes()
	return row, nil
}

// Package cli is the command line: one file of flags and wiring for each verb.
package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy/runbook"
)

// plugin is what the verbs share: the streams, the global flags, and how the run ended.
type plugin struct {
	streams    genericiooptions.IOStreams
	connection *genericclioptions.ConfigFlags
	configFile string
	code       output.ExitCode
}

// curable is an error that knows what to do about it.
type curable interface {
	error
	Cure() runbook.Step
}

// Run runs the command line, whose first word is the program's name.
func Run(ctx context.Context, argv []string, streams genericiooptions.IOStreams) output.ExitCode {
	// client-go logs errors that it also returns, and would print them unfiltered.
	klog.SetLogger(klog.Logger{})

	p := &plugin{streams: streams, connection: genericclioptions.NewConfigFlags(true)}
	root, args := p.rootCommand(), argv[1:]
	if strings.HasPrefix(filepath.Base(argv[0]), completerName) {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		output.New(streams.ErrOut).Say(output.Plain, strings.Split("error: "+strings.ReplaceAll(err.Error(), "\n", "\n  "), "\n")...)
		if known, ok := errors.AsType[curable](err); ok {
			output.New(streams.ErrOut, p.aim()...).Step("", known.Cure())
		}
		return output.ExitError
	}
	return p.code
}

func (p *plugin) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-atmostone",
		Short: "Get a deleted disk back, or free a stuck pod without a second writer",
		Long: `Get a deleted disk back, or free a stuck pod without a second writer.

Start with trash or explain. They change nothing, and need no running guard.
The exit code is 0 when all is well, 1 on findings or a refusal, and 2 on an error.`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl atmostone"},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(p.streams.In)
	root.SetOut(p.streams.Out)
	root.SetErr(p.streams.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())
	})

	flags := root.PersistentFlags()
	p.connection.CacheDir = nil // Nothing is cached.
	p.connection.AddFlags(flags)
	hideRareFlags(flags)
	flags.StringVar(&p.configFile, "config", "", "judge by this configuration `FILE`, not by the installed guard's")
	p.completeGlobalFlags(root)

	root.AddCommand(p.explainCommand(), p.releaseCommand(), p.ackCommand(), p.scanCommand(), p.checkCommand(), p.doctorCommand(), p.historyCommand())
	root.AddCommand(p.trashCommand(), p.restoreCommand(), p.purgeCommand(), p.auditCommand())
	root.AddCommand(optionsCommand(root), &cobra.Command{
		Use:   "version",
		Short: "Print the plugin's version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "kubectl-atmostone", config.Version())
			return err
		},
	})
	return root
}

// hideRareFlags keeps each verb's help to one screen. The verb options lists them all, as kubectl's does.
func hideRareFlags(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = flag.Name != "namespace" && flag.Name != "context" && flag.Name != "kubeconfig" && flag.Name != "as"
	})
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

// open connects as kubectl would.
func (p *plugin) open() (*kube.Session, error) {
	loader := p.connection.ToRawKubeConfigLoader()
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, err
	}
	// With nothing to go on, client-go would try localhost:8080.
	if raw, _ := loader.RawConfig(); raw.CurrentContext == "" && *p.connection.APIServer == "" && config.Host == clientcmd.ClusterDefaults.Server {
		return nil, errors.New("no cluster is chosen: set KUBECONFIG, or pass --kubeconfig or --context")
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, err
	}
	return kube.Open(config, namespace)
}

// connect opens the session, and finds the guard whose configuration the verb is to judge by.
func (p *plugin) connect(ctx context.Context) (*kube.Session, kube.Guard, error) {
	session, err := p.open()
	if err != nil {
		return nil, kube.Guard{}, err
	}
	guard, err := session.FindGuard(ctx, p.configFile)
	return session, guard, err
}

func (p *plugin) printer() *output.Printer { return output.New(p.streams.Out, p.aim()...) }

// aim returns the flags that chose the cluster and the user, for each suggested command to repeat.
// It never returns a credential.
func (p *plugin) aim() (aim []string) {
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				aim = append(aim, "--"+flag+"="+value)
			}
		}
	}
	add("kubeconfig", *p.connection.KubeConfig)
	add("context", *p.connection.Context)
	add("cluster", *p.connection.ClusterName)
	add("server", *p.connection.APIServer)
	add("user", *p.connection.AuthInfoName)
	add("as", *p.connection.Impersonate)
	add("as-group", *p.connection.ImpersonateGroup...)
	return aim
}

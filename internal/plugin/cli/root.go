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
	"atmostone.io/atmostone/internal/plugin/cluster"
	"atmostone.io/atmostone/internal/plugin/display"
	"atmostone.io/atmostone/internal/plugin/exit"
	"atmostone.io/atmostone/policy/runbook"
)

// plugin is what the verbs share: the streams, the global flags, and how the run ended.
type plugin struct {
	streams    genericiooptions.IOStreams
	kube       *genericclioptions.ConfigFlags
	configFile string
	code       exit.Code
}

// curable is an error that knows what to do about it.
type curable interface {
	error
	Cure() runbook.Step
}

// Run runs the command line, whose first word is the program's name.
func Run(ctx context.Context, argv []string, streams genericiooptions.IOStreams) exit.Code {
	// client-go logs errors that it also returns, and would print them unfiltered.
	klog.SetLogger(klog.Logger{})

	p := &plugin{streams: streams, kube: genericclioptions.NewConfigFlags(true)}
	root, args := p.rootCommand(), argv[1:]
	if strings.HasPrefix(filepath.Base(argv[0]), completerName) {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		display.New(streams.ErrOut).Say(display.Plain, strings.Split("error: "+strings.ReplaceAll(err.Error(), "\n", "\n  "), "\n")...)
		if known, ok := errors.AsType[curable](err); ok {
			display.New(streams.ErrOut, p.aim()...).Step("", known.Cure())
		}
		return exit.Error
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
	p.kube.CacheDir = nil // Nothing is cached.
	p.kube.AddFlags(flags)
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
func (p *plugin) open() (*cluster.Session, error) {
	loader := p.kube.ToRawKubeConfigLoader()
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, err
	}
	// With nothing to go on, client-go would try localhost:8080.
	if raw, _ := loader.RawConfig(); raw.CurrentContext == "" && *p.kube.APIServer == "" && config.Host == clientcmd.ClusterDefaults.Server {
		return nil, errors.New("no cluster is chosen: set KUBECONFIG, or pass --kubeconfig or --context")
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, err
	}
	return cluster.Open(config, namespace)
}

// connect opens the session, and finds the guard whose configuration the verb is to judge by.
func (p *plugin) connect(ctx context.Context) (*cluster.Session, cluster.Guard, error) {
	session, err := p.open()
	if err != nil {
		return nil, cluster.Guard{}, err
	}
	guard, err := session.FindGuard(ctx, p.configFile)
	return session, guard, err
}

func (p *plugin) printer() *display.Printer { return display.New(p.streams.Out, p.aim()...) }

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
	add("kubeconfig", *p.kube.KubeConfig)
	add("context", *p.kube.Context)
	add("cluster", *p.kube.ClusterName)
	add("server", *p.kube.APIServer)
	add("user", *p.kube.AuthInfoName)
	add("as", *p.kube.Impersonate)
	add("as-group", *p.kube.ImpersonateGroup...)
	return aim
}

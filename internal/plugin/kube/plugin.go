package kube

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/clientcmd"

	"atmostone.io/atmostone/internal/plugin/output"
)

// Plugin is what the verbs share: the streams, the global flags, and how the run ended.
type Plugin struct {
	genericiooptions.IOStreams
	ConfigFile string
	Code       output.ExitCode

	connection *genericclioptions.ConfigFlags
}

// NewPlugin adds the global flags to the root command.
func NewPlugin(root *cobra.Command, streams genericiooptions.IOStreams) *Plugin {
	p := &Plugin{IOStreams: streams, connection: genericclioptions.NewConfigFlags(true)}
	flags := root.PersistentFlags()
	p.connection.CacheDir = nil // Nothing is cached.
	p.connection.AddFlags(flags)
	// This keeps each verb's help to one screen. The verb options lists them all, as kubectl's does.
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"namespace", "context", "kubeconfig", "as"}, flag.Name)
	})
	flags.StringVar(&p.ConfigFile, "config", "", "judge by this configuration `FILE`, not by the installed one")
	p.completeGlobalFlags(root)
	return p
}

// Namespace is what -n says. It is empty without that flag, whatever the context names.
func (p *Plugin) Namespace() string { return *p.connection.Namespace }

// Open connects as kubectl would.
func (p *Plugin) Open() (*Session, error) {
	loader := p.connection.ToRawKubeConfigLoader()
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, err
	}
	// With nothing to go on, client-go would try localhost:8080.
	if raw, _ := loader.RawConfig(); raw.CurrentContext == "" && *p.connection.APIServer == "" &&
		config.Host == clientcmd.ClusterDefaults.Server {
		return nil, errors.New("no cluster is chosen: set KUBECONFIG, or pass --kubeconfig or --context")
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, err
	}
	return newSession(config, namespace)
}

// Connect opens the session, and finds the guard whose configuration the verb is to judge by.
func (p *Plugin) Connect(ctx context.Context) (*Session, Guard, error) {
	session, err := p.Open()
	if err != nil {
		return nil, Guard{}, err
	}
	guard, err := session.findGuard(ctx, p.ConfigFile)
	return session, guard, err
}

// Printer writes to standard output.
func (p *Plugin) Printer() *output.Printer { return output.New(p.Out, p.ConnectionFlags()...) }

// ConnectionFlags returns the flags that chose the cluster and the user, for each suggested command to repeat.
// It never returns a credential.
func (p *Plugin) ConnectionFlags() (flags []string) {
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				flags = append(flags, "--"+flag+"="+value)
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
	return flags
}

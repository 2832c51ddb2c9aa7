package server

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"atmostone.io/atmostone/certs"
)

// The values of --certificates.
const (
	sourceSelfManaged = "self-managed"
	sourceCertManager = "cert-manager"
	sourceSecret      = "secret"
)

type serveOptions struct {
	config, kubeconfig    string
	spareToken            string
	listen, metricsListen string
	pprof                 bool
	address               address

	revision    string
	observeOnly bool

	certificates string
	secret       string
	lifetimes    certs.Lifetimes
	clientCAFile string
	clientNames  []string

	syncInterval, canaryInterval, sweepInterval, shutdownDelay time.Duration
}

func newServeCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the guard",
		Long: `Run the guard.

In a cluster, it fills in the ValidatingWebhookConfiguration that the chart made.
With --register-url it runs outside the cluster: it creates the configuration,
is ready once that is done, and removes it on a clean exit.`,
		Example: "  atmostone serve --kubeconfig test.kubeconfig --register-url https://127.0.0.1:9443",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.complete(cmd.Flags()); err != nil {
				return err
			}
			return serve(cmd.Context(), &o, cmd.OutOrStdout())
		},
	}
	o.addFlags(cmd.Flags())
	return cmd
}

func (o *serveOptions) addFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVar(&o.config, "config", "", "the configuration `FILE` (default: the built-in configuration)")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "",
		"a kubeconfig `FILE` (default: $KUBECONFIG, else the pod's service account; never ~/.kube/config)")
	flags.StringVar(&o.spareToken, "spare-token", "", "a `FILE` with a second token, to try when the API server rejects the first")
	flags.StringVar(&o.listen, "listen", ":10250", "the `ADDRESS` for HTTPS; with --register-url, the default is that URL's port")
	flags.StringVar(&o.metricsListen, "metrics-listen", ":8080", "the `ADDRESS` for /metrics, /healthz and /readyz over HTTP")
	flags.Var(&o.address.url, "register-url", "run outside the cluster, and have the API server call this URL")

	o.address.addServiceFlags(flags)
	flags.StringVar(&o.revision, "revision", "",
		"write the webhooks only while the configuration's annotation atmostone.io/revision has this value")
	flags.BoolVar(&o.observeOnly, "observe-only", false, "never write the webhooks or their caBundle; only report on them")

	defaults := certs.DefaultLifetimes()
	flags.StringVar(&o.certificates, "certificates", sourceSelfManaged,
		"the `SOURCE` of the serving certificate: self-managed, cert-manager or secret")
	flags.StringVar(&o.secret, "secret", "",
		"the `NAME` of its Secret (default: "+certs.DefaultSecret+", or "+certs.CertManagerCertificate+" for cert-manager)")
	flags.DurationVar(&o.lifetimes.CA, "ca-lifetime", defaults.CA, "how long a self-managed CA is valid")
	flags.DurationVar(&o.lifetimes.Leaf, "leaf-lifetime", defaults.Leaf, "how long a self-managed leaf is valid")
	flags.StringVar(&o.clientCAFile, "client-ca-file", "", "accept only callers with a client certificate under a CA in this PEM `FILE`")
	flags.StringArrayVar(&o.clientNames, "client-name", nil, "accept only a client certificate with this common `NAME`; may be repeated")

	flags.DurationVar(&o.syncInterval, "sync-interval", 5*time.Second, "how often to read the Secret and the registration")
	flags.DurationVar(&o.canaryInterval, "canary-interval", 30*time.Second, "how often to check that the API server reaches the guard")
	flags.DurationVar(&o.sweepInterval, "sweep-interval", time.Minute, "how often to look for disks in the trash whose time has passed")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay", 10*time.Second, "how long to go on serving after SIGTERM, in a cluster")
	flags.BoolVar(&o.pprof, "pprof", false, "serve /debug/pprof/ on --metrics-listen")
}

// complete checks the flags, and fills in the defaults that depend on others.
func (o *serveOptions) complete(flags *pflag.FlagSet) error {
	if o.address.outsideCluster() {
		for _, name := range []string{"namespace", "service", "service-port", "revision", "observe-only", "certificates", "secret",
			"shutdown-delay"} {
			if flags.Changed(name) {
				return fmt.Errorf("--%s is for a guard in a cluster, and has no meaning with --register-url", name)
			}
		}
		if !flags.Changed("listen") {
			o.listen = o.address.url.listenAddress()
		}
		o.revision = rand.Text() // No other process is of this one's revision.
		o.shutdownDelay = 0      // No Service has to notice that it is leaving.
	}
	if err := errors.Join(o.address.validate(), o.completeCertificates(), o.validateListeners(), o.validateTimes()); err != nil {
		return err
	}
	if o.certificates == sourceSelfManaged {
		// A renewal has the last third of the leaf's life, and takes a few rounds.
		o.syncInterval = min(o.syncInterval, o.lifetimes.Leaf/30)
	}
	return nil
}

func (o *serveOptions) completeCertificates() error {
	var defaultSecret string
	switch o.certificates {
	case sourceSelfManaged:
		if o.observeOnly {
			return errors.New("--observe-only needs --certificates cert-manager or secret: nobody would register a self-managed CA")
		}
		defaultSecret = certs.DefaultSecret
	case sourceCertManager:
		defaultSecret = certs.CertManagerCertificate
	case sourceSecret:
		if o.secret == "" {
			return errors.New("--certificates secret needs --secret NAME")
		}
	default:
		return fmt.Errorf("--certificates %q is not one of %s, %s, %s", o.certificates, sourceSelfManaged, sourceCertManager, sourceSecret)
	}
	if o.secret == "" {
		o.secret = defaultSecret
	}
	if len(o.clientNames) > 0 && o.clientCAFile == "" {
		return errors.New("--client-name needs --client-ca-file")
	}
	return nil
}

func (o *serveOptions) validateListeners() error {
	_, port, err := net.SplitHostPort(o.listen)
	if err == nil {
		err = validatePort(port)
	}
	if err != nil {
		return fmt.Errorf("--listen %q is not of the form [HOST]:PORT: %w", o.listen, err)
	}
	if _, _, err := net.SplitHostPort(o.metricsListen); err != nil {
		return fmt.Errorf("--metrics-listen %q is not of the form [HOST]:PORT: %w", o.metricsListen, err)
	}
	return nil
}

func (o *serveOptions) validateTimes() error {
	switch {
	case o.syncInterval <= 0:
		return fmt.Errorf("--sync-interval is %s, and must be above 0", o.syncInterval)
	case o.canaryInterval <= 0:
		return fmt.Errorf("--canary-interval is %s, and must be above 0", o.canaryInterval)
	case o.sweepInterval <= 0:
		return fmt.Errorf("--sweep-interval is %s, and must be above 0", o.sweepInterval)
	case o.shutdownDelay < 0:
		return fmt.Errorf("--shutdown-delay is %s, and must not be negative", o.shutdownDelay)
	}
	if err := o.lifetimes.Validate(); err != nil {
		return fmt.Errorf("--leaf-lifetime and --ca-lifetime: %w", err)
	}
	return nil
}

func (o *serveOptions) certificateSource(client corev1client.SecretsGetter) certs.Source {
	secret := certs.Secret{Client: client, Namespace: o.address.namespace, Name: o.secret}
	switch {
	case o.address.outsideCluster():
		return certs.InMemory(o.address.host(), o.lifetimes)
	case o.certificates == sourceSelfManaged:
		return certs.SelfManaged(secret, o.address.host(), o.lifetimes)
	default:
		return certs.Supplied(secret, o.address.host())
	}
}

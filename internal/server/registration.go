package server

import (
	"crypto/x509"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"atmostone.io/atmostone/certs"
	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/webhook/registration"
)

type registrationOptions struct {
	address     address
	config      string
	caFile      string
	certManager bool
}

func newRegistrationCommand() *cobra.Command {
	var o registrationOptions
	cmd := &cobra.Command{
		Use:   "registration",
		Short: "Print the ValidatingWebhookConfiguration for a configuration file",
		Long: `Print the ValidatingWebhookConfiguration for a configuration file, as YAML.

It is for installs with registration.external, in which the server does not write
its own webhooks. It contacts no cluster. Each run prints a new random path, which
is all that keeps other callers out: keep the output as you would a password.`,
		Example: "  atmostone registration --config config.yaml --cert-manager | kubectl apply -f -",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.print(cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.config, "config", "", "the configuration `FILE` (default: the built-in configuration)")
	o.address.addServiceFlags(flags)
	flags.Var(&o.address.url, "url", "call the guard at this URL instead of a Service")
	flags.StringVar(&o.caFile, "ca-file", "", "a PEM `FILE` to use as the caBundle")
	flags.BoolVar(&o.certManager, "cert-manager", false, "ask cert-manager to fill in the caBundle")
	cmd.MarkFlagsMutuallyExclusive("ca-file", "cert-manager")
	cmd.MarkFlagsMutuallyExclusive("url", "service")
	cmd.MarkFlagsMutuallyExclusive("url", "service-port")
	return cmd
}

func (o *registrationOptions) print(out io.Writer) error {
	if err := o.address.validate(); err != nil {
		return err
	}
	cfg, err := config.Load(o.config)
	if err != nil {
		return err
	}
	client := o.address.client()
	if o.caFile != "" {
		if client.CABundle, err = os.ReadFile(o.caFile); err != nil {
			return fmt.Errorf("--ca-file: %w", err)
		}
		if !x509.NewCertPool().AppendCertsFromPEM(client.CABundle) {
			return fmt.Errorf("--ca-file: %s holds no PEM certificate", o.caFile)
		}
	}
	configuration := registration.Configuration(registration.At(registration.RandomPath(), registration.Entries(cfg, client)))
	if o.certManager {
		configuration.Annotations[certs.InjectCAAnnotation] = o.address.namespace + "/" + certs.CertManagerCertificate
	}
	text, err := yaml.Marshal(configuration)
	if err != nil {
		return err
	}
	_, err = out.Write(text)
	return err
}

package doctor

import (
	"crypto/x509"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/cert"

	"atmostone.io/atmostone/certs"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy/runbook"
)

// lateAt is the share of a certificate's life at which its renewal, due at two thirds, is clearly late.
const lateAt = 0.8

func (e *examination) checkCertificate() Check {
	if e.namespace == "" {
		return result(Skipped, "outside the cluster, atmostone keeps its certificate in memory")
	}
	if e.deployment.err != nil {
		return result(Skipped, "without the Deployment, its Secret is not known")
	}
	secret := "Secret " + e.namespace + "/" + e.secretName()
	if apierrors.IsNotFound(e.secret.err) {
		return e.renew(result(Fault, "%s does not exist", secret))
	} else if e.secret.err != nil {
		return notChecked("reading "+secret, e.secret.err)
	}
	chain, err := cert.ParseCertsPEM(e.secret.value.Data[corev1.TLSCertKey])
	if err != nil {
		return e.renew(result(Fault, "%s has no certificate in %s", secret, corev1.TLSCertKey))
	}
	leaf := chain[0]
	left := leaf.NotAfter.Sub(e.now)
	if left <= 0 {
		return e.renew(result(Fault, "it expired %s ago", runbook.Age(-left)))
	}
	if e.guard.Presence == kube.Registered {
		if err := e.verify(chain); err != nil {
			return e.withLog(result(Fault, "the API server would refuse it: %s", kube.Cause(err)),
				"The certificate must be for the Service's name, and under a CA in the registered caBundle.")
		}
	}
	if life := leaf.NotAfter.Sub(leaf.NotBefore); float64(life-left) > lateAt*float64(life) {
		return e.renew(result(Warning, "it expires in %s, and its renewal is late", runbook.Age(left)))
	}
	return result(OK, "valid for another %s", runbook.Age(left))
}

// verify does what the API server does, for each caBundle that is registered.
func (e *examination) verify(chain []*x509.Certificate) error {
	service := e.guard.Client().Service
	options := x509.VerifyOptions{
		DNSName: service.Name + "." + service.Namespace + ".svc", CurrentTime: e.now, Intermediates: x509.NewCertPool(),
	}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	var tried []string
	for _, entry := range e.guard.Registration.Webhooks {
		if bundle := string(entry.ClientConfig.CABundle); !slices.Contains(tried, bundle) {
			tried, options.Roots = append(tried, bundle), x509.NewCertPool()
			options.Roots.AppendCertsFromPEM(entry.ClientConfig.CABundle)
			if _, err := chain[0].Verify(options); err != nil {
				return err
			}
		}
	}
	return nil
}

// renew names whoever is to put a good certificate in the Secret.
func (e *examination) renew(check Check) Check {
	switch {
	case e.usesCertManager():
		return e.askCertManager(check)
	case e.flag("certificates") == "secret":
		return check.cure("You supply this Secret. Put a new certificate in it, and atmostone loads that by itself.")
	}
	return e.withLog(check, "A running replica issues and renews the certificate, if it may write that Secret.")
}

func (e *examination) askCertManager(check Check) Check {
	return check.cure("See why cert-manager does not issue it:",
		runbook.Kubectl(e.namespace, "describe", "certificates.cert-manager.io", certs.CertManagerCertificate))
}

func (e *examination) checkCertManager() Check {
	switch status, err := e.certManager.value, e.certManager.err; {
	case apierrors.IsNotFound(err):
		return result(Fault, "there is no Certificate %s/%s", e.namespace, certs.CertManagerCertificate).
			cure("Install cert-manager, and then upgrade the Helm release or apply the manifests again.")
	case err != nil:
		return notChecked("reading the Certificate", err)
	case status.Ready:
		return result(OK, "the Certificate is Ready")
	case status.Message == "":
		return result(Fault, "cert-manager has not looked at the Certificate").cure("Check that cert-manager is running.")
	default:
		return e.askCertManager(result(Fault, "the Certificate is not Ready: %s", runbook.Excerpt(status.Message)))
	}
}

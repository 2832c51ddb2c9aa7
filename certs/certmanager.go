package certs

import (
	"context"
	"fmt"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
)

const (
	// CertManagerCertificate names the Certificate of the leaf, and its Secret.
	CertManagerCertificate = "atmostone-tls"
	// InjectCAAnnotation asks cert-manager to fill in a webhook configuration's
	// caBundle. Its value is a Certificate, as namespace/name.
	InjectCAAnnotation = cmapi.WantInjectAnnotation

	certManagerRoot = "atmostone-selfsigned"
	certManagerCA   = "atmostone-ca"
)

// CertManagerResources returns the Issuers and Certificates with which
// cert-manager keeps a leaf for host in the Secret [CertManagerCertificate].
//
// A self-signed leaf would take fewer objects, but each renewal would change
// the CA, and cert-manager before 1.19 replaces a caBundle instead of adding
// to it.
func CertManagerResources(namespace, host string, lifetimes Lifetimes) []runtime.Object {
	issuer := func(name string, config cmapi.IssuerConfig) *cmapi.Issuer {
		return &cmapi.Issuer{
			TypeMeta:   metav1.TypeMeta{APIVersion: cmapi.SchemeGroupVersion.String(), Kind: cmapi.IssuerKind},
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
			Spec:       cmapi.IssuerSpec{IssuerConfig: config},
		}
	}
	certificate := func(name, issuer string, lifetime time.Duration, rotation cmapi.PrivateKeyRotationPolicy) *cmapi.Certificate {
		return &cmapi.Certificate{
			TypeMeta:   metav1.TypeMeta{APIVersion: cmapi.SchemeGroupVersion.String(), Kind: cmapi.CertificateKind},
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
			Spec: cmapi.CertificateSpec{
				SecretName: name,
				Duration:   &metav1.Duration{Duration: lifetime},
				IssuerRef:  cmmeta.IssuerReference{Group: cmapi.SchemeGroupVersion.Group, Kind: cmapi.IssuerKind, Name: issuer},
				PrivateKey: &cmapi.CertificatePrivateKey{Algorithm: cmapi.ECDSAKeyAlgorithm, Size: 256, RotationPolicy: rotation},
			},
		}
	}

	// The CA keeps its key when it is renewed, so that it still vouches for the leaf.
	ca := certificate(certManagerCA, certManagerRoot, lifetimes.CA, cmapi.RotationPolicyNever)
	ca.Spec.IsCA = true
	ca.Spec.CommonName = "atmostone CA"

	leaf := certificate(CertManagerCertificate, certManagerCA, lifetimes.Leaf, cmapi.RotationPolicyAlways)
	leaf.Spec.DNSNames = []string{host}
	leaf.Spec.Usages = []cmapi.KeyUsage{cmapi.UsageDigitalSignature, cmapi.UsageServerAuth}

	return []runtime.Object{
		issuer(certManagerRoot, cmapi.IssuerConfig{SelfSigned: &cmapi.SelfSignedIssuer{}}),
		ca,
		issuer(certManagerCA, cmapi.IssuerConfig{CA: &cmapi.CAIssuer{SecretName: certManagerCA}}),
		leaf,
	}
}

// CertManagerStatus is what cert-manager says about the leaf's Certificate.
type CertManagerStatus struct {
	Ready bool
	// Message is cert-manager's own explanation. It is empty if cert-manager
	// has not looked at the Certificate.
	Message string
}

// ReadCertManagerStatus reads the Certificate [CertManagerCertificate]. The
// error is NotFound when the install does not use cert-manager.
func ReadCertManagerStatus(ctx context.Context, client dynamic.Interface, namespace string) (CertManagerStatus, error) {
	certificates := client.Resource(cmapi.SchemeGroupVersion.WithResource("certificates")).Namespace(namespace)
	object, err := certificates.Get(ctx, CertManagerCertificate, metav1.GetOptions{})
	var certificate cmapi.Certificate
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &certificate)
	}
	if err != nil {
		return CertManagerStatus{}, fmt.Errorf("reading Certificate %s/%s: %w", namespace, CertManagerCertificate, err)
	}

	var status CertManagerStatus
	for _, condition := range certificate.Status.Conditions {
		if condition.Type == cmapi.CertificateConditionReady {
			status.Ready, status.Message = condition.Status == cmmeta.ConditionTrue, condition.Message
		}
	}
	return status, nil
}

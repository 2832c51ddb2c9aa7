//go:build e2e

package installed

import (
	"bytes"
	"context"
	"crypto/x509"
	"fmt"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"

	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// Each names a Certificate and its Secret.
const (
	caCertificate   = "atmostone-ca"
	leafCertificate = "atmostone-tls"
)

// startCertManager runs its controllers and its injector beside the API server.
func (c *cluster) startCertManager(t *testing.T) {
	t.Helper()
	source, err := programs.Source(t.Context(), programs.CertManager, "github.com/cert-manager/cert-manager")
	testutil.Must(t, err)
	crds := filepath.Join(source, "deploy", "crds")
	c.kubectl(t, "create", "--filename", crds)
	testutil.Await(t, "the CRDs to be served", func(ctx context.Context) error {
		_, err := c.Kubectl(ctx, "get", "certificates,certificaterequests,issuers,clusterissuers")
		return err
	})
	running, err := c.Serve(t.Context(), programs.CertManager)
	testutil.Must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("cert-manager's log:\n%s", running.Logs())
		}
	})
}

func chartWithCertManager(t *testing.T, c *cluster) {
	c.helm(t, "install", "atmostone", c.chart, "-n", namespace, "--create-namespace", "--wait", "--set",
		"image.tag="+string(nextVersion)+",certificates.source=cert-manager,certificates.leafLifetime=48h,certificates.caLifetime=480h")
	for name, want := range map[string]time.Duration{leafCertificate: 48 * time.Hour, caCertificate: 480 * time.Hour} {
		issued := c.issued(t, name)
		if got := issued.NotAfter.Sub(issued.NotBefore).Round(time.Minute); got != want {
			t.Errorf("%s lasts %s, want %s", name, got, want)
		}
	}
	renewals(t, c)

	t.Log("an issuer of the user's own takes over")
	replicas := c.settle(t)
	s, stopHandshakes := c.startStream(t), c.startHandshakes(t, replicas)
	c.apply(t, "{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {namespace: atmostone, name: mine}, spec: {selfSigned: {}}}")
	c.awaitReissue(t, leafCertificate, func() { c.reapply(t, "--set", "certificates.issuerRef.name=mine") })
	c.awaitLeaf(t, replicas)
	stopHandshakes()
	s.finish()
	if left := c.kubectl(t, "get", "-n", namespace, "certificates", "--output=jsonpath={.items[*].metadata.name}"); left != leafCertificate {
		t.Errorf("the Certificates are %s, want only the leaf's", left)
	}

	c.helm(t, "uninstall", "atmostone", "-n", namespace)
	c.awaitNoReplicas(t)
	c.kubectl(t, "delete", "-n", namespace, "secret", caCertificate, leafCertificate)
}

// renewals has cert-manager renew each certificate, while every call and every handshake must succeed.
func renewals(t *testing.T, c *cluster) {
	replicas, first := c.settle(t), c.servedCA(t)
	s, stopHandshakes := c.startStream(t), c.startHandshakes(t, replicas)

	t.Log("the leaf is renewed")
	c.renew(t, leafCertificate)
	c.awaitLeaf(t, replicas)
	if !c.servedCA(t).Equal(first) {
		t.Error("a renewal of the leaf changed the CA")
	}

	t.Log("the CA is renewed with its key, and reaches the caBundle with the next leaf")
	c.renew(t, caCertificate)
	renewed := c.issued(t, caCertificate)
	if !bytes.Equal(renewed.RawSubjectPublicKeyInfo, first.RawSubjectPublicKeyInfo) {
		t.Error("the renewed CA has another key")
	}
	c.renew(t, leafCertificate)
	c.awaitLeaf(t, replicas)
	c.awaitRegistered(t, renewed)

	t.Log("the CA is lost, and the next leaf is under a new key")
	c.awaitReissue(t, caCertificate, func() { c.kubectl(t, "delete", "-n", namespace, "secret", caCertificate) })
	c.renew(t, leafCertificate)
	c.awaitLeaf(t, replicas)
	if !c.servedCA(t).Equal(c.issued(t, caCertificate)) {
		t.Error("the replicas do not serve under the new CA")
	}

	stopHandshakes()
	s.finish()
	c.requireUndisturbed(t, replicas...)
	c.expectHealthy(t)
}

// issued waits for a Certificate's Secret, and returns the certificate in it.
func (c *cluster) issued(t *testing.T, name string) (certificate *x509.Certificate) {
	t.Helper()
	testutil.Await(t, "cert-manager to issue "+name, func(ctx context.Context) error {
		secret, err := c.Client.CoreV1().Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		chain, err := certutil.ParseCertsPEM(secret.Data["tls.crt"])
		if err == nil {
			certificate = chain[0]
		}
		return err
	})
	return certificate
}

// renew sets the condition that `cmctl renew` sets.
func (c *cluster) renew(t *testing.T, name string) {
	t.Helper()
	c.awaitReissue(t, name, func() {
		c.kubectl(t, "patch", "-n", namespace, "certificate", name, "--subresource=status", "--type=json", "--patch", fmt.Sprintf(
			`[{"op": "add", "path": "/status/conditions/-", "value": {"type": "Issuing", "status": "True", "reason": "ManuallyTriggered", "lastTransitionTime": %q}}]`,
			time.Now().Format(time.RFC3339)))
	})
}

// awaitReissue calls cause, and waits until cert-manager has issued another certificate and is done with it.
func (c *cluster) awaitReissue(t *testing.T, name string, cause func()) {
	t.Helper()
	old := c.issued(t, name)
	cause()
	testutil.Await(t, "another "+name, func(context.Context) error {
		if c.issued(t, name).Equal(old) {
			return fmt.Errorf("the Secret still holds serial number %s", old.SerialNumber)
		}
		conditions := c.kubectl(t, "get", "-n", namespace, "certificate", name, "--output=jsonpath={range .status.conditions[*]}{.type}={.status} {end}")
		return testutil.Unless(conditions == "Ready=True ", "its conditions are %s", conditions)
	})
}

func (c *cluster) awaitLeaf(t *testing.T, replicas []replica) {
	t.Helper()
	testutil.Await(t, "the new leaf to be served", func(ctx context.Context) error { return c.serve(ctx, replicas, leafCertificate) })
}

func (c *cluster) awaitRegistered(t *testing.T, ca *x509.Certificate) {
	t.Helper()
	encoded, err := certutil.EncodeCertificates(ca)
	testutil.Must(t, err)
	testutil.Await(t, "the CA to be in every caBundle", func(ctx context.Context) error {
		registered, err := c.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, "atmostone", metav1.GetOptions{})
		if err != nil {
			return err
		}
		for _, webhook := range registered.Webhooks {
			if !bytes.Contains(webhook.ClientConfig.CABundle, encoded) {
				return fmt.Errorf("%s lacks it", webhook.Name)
			}
		}
		return nil
	})
}

// expectHealthy checks that the status which cert-manager really writes is understood.
func (c *cluster) expectHealthy(t *testing.T) {
	t.Helper()
	if out := c.sh(t, "kubectl atmostone doctor"); !regexp.MustCompile(`(?m)^cert-manager +ok`).MatchString(out) {
		t.Errorf("doctor has not checked cert-manager:\n%s", out)
	}
}

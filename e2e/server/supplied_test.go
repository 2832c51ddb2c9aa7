package server

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/util/cert"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
)

const suppliedValues = "certificates: {source: secret, secretName: mine}\n"

// supply puts a leaf for host, under a new CA, into a Secret.
func (i installation) supply(t *testing.T, secret, host string) (leaf *x509.Certificate, ca []byte) {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	testutil.Must(t, err)
	first, ca := pem.Decode(chain)
	data := map[string][]byte{"tls.crt": pem.EncodeToMemory(first), "tls.key": key, "ca.crt": ca}
	_, err = siteOf(t).Client.CoreV1().Secrets(i.Namespace).Apply(t.Context(),
		corev1apply.Secret(secret, i.Namespace).WithData(data), metav1.ApplyOptions{FieldManager: "user"})
	testutil.Must(t, err)
	return parseCertificates(t, chain)[0], ca
}

func TestRenewedCertificateIsServedWithoutARestart(t *testing.T) {
	site := takeTurn(t)
	i := install(t, suppliedValues)
	i.supply(t, "mine", i.host())
	replicas := []*replica{i.start(t), i.start(t)}
	awaitCalled(t)

	leaf, ca := i.supply(t, "mine", i.host())
	testutil.Await(t, "the new leaf to be served, and the old CA to be withdrawn", func(ctx context.Context) error {
		testutil.Must(t, guard.Called(ctx, site.ControlPlane))
		return testutil.Unless(bytes.Equal(caBundle(t), ca), "the caBundle is not the new CA alone")
	})
	for _, r := range replicas {
		if !i.served(t, r).Equal(leaf) {
			t.Errorf("%s serves the old leaf", r.address)
		}
	}
}

func TestBadSuppliedSecretIsExplainedAndNeverServed(t *testing.T) {
	takeTurn(t)
	i := install(t, suppliedValues)
	r := launchPod(t, i.command(t))
	r.awaitUnready(t, `secrets "mine" not found`)
	if entries := registered(t).Webhooks; len(entries) > 0 {
		t.Errorf("a replica with no certificate registered %d entries", len(entries))
	}

	good, _ := i.supply(t, "mine", i.host())
	r.awaitReady(t)
	i.supply(t, "mine", "elsewhere.example")
	r.awaitLog(t, "certificate is valid for elsewhere.example, not "+i.host())
	awaitRounds(t)
	if !i.served(t, r).Equal(good) {
		t.Error("the last good leaf is no longer served")
	}
	testutil.Must(t, r.readyz(t.Context()))
}

func TestChangeOfCertificateSourceKeepsBothGenerationsTrusted(t *testing.T) {
	takeTurn(t)
	i := install(t, "")
	old := i.start(t, "--sync-interval=1s")
	i.supply(t, "mine", i.host())
	i.upgrade(t, suppliedValues)
	next := i.start(t, "--sync-interval=1s")
	if i.served(t, old).Equal(i.served(t, next)) {
		t.Error("both replicas serve the same leaf, so the test shows nothing")
	}
}

//go:build e2e

package installed

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	certutil "k8s.io/client-go/util/cert"

	"atmostone.io/atmostone/internal/dev/testutil"
)

const (
	serviceHost       = "atmostone." + namespace + ".svc"
	selfManagedSecret = "atmostone-certs"
)

// Package e2e/server tests the certificates themselves: their rotation, their reloading, and each other harm to the Secret.

func secretHeals(t *testing.T, c *cluster) {
	const garbage = `"Z2FyYmFnZQ=="`
	replicas := c.settle(t)
	s, stopHandshakes := c.startStream(t), c.startHandshakes(t, replicas)
	c.kubectl(t, "patch", "-n", namespace, "secret", selfManagedSecret,
		"--patch", `{"data": {"tls.key": null, "ca.crt": `+garbage+`, "ca.key": `+garbage+`}}`)
	testutil.Await(t, "the Secret to heal", func(ctx context.Context) error { return c.serve(ctx, replicas, selfManagedSecret) })
	stopHandshakes()
	s.finish()
	c.requireUndisturbed(t, replicas...)
}

func suppliedSecret(t *testing.T, c *cluster) {
	const name = "mine"
	// Its CA is at the end of the chain.
	chain, key, err := certutil.GenerateSelfSignedCertKey(serviceHost, nil, nil)
	testutil.Must(t, err)
	c.apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, type: kubernetes.io/tls, metadata: {namespace: %s, name: %s},
  stringData: {tls.crt: %q, tls.key: %q}}`, namespace, name, chain, key))
	s := c.startStream(t)
	replicas := c.upgrade(t, "certificates.source=secret", "certificates.secretName="+name)
	testutil.Must(t, c.serve(t.Context(), replicas, name))
	s.finish()
}

// handshake connects as the API server would now, and returns the leaf and its CA.
func (c *cluster) handshake(ctx context.Context, r replica) (leaf, ca *x509.Certificate, err error) {
	registered, err := c.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, "atmostone", metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	roots, err := certutil.NewPoolFromBytes(registered.Webhooks[0].ClientConfig.CABundle)
	if err != nil {
		return nil, nil, err
	}
	raw, err := c.Dial(ctx, "tcp", r.address("webhook"))
	if err != nil {
		return nil, nil, err
	}
	conn := tls.Client(raw, &tls.Config{ServerName: serviceHost, RootCAs: roots})
	defer conn.Close()
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, nil, fmt.Errorf("a handshake with %s: %w", r.Name, err)
	}
	chain := conn.ConnectionState().VerifiedChains[0]
	return chain[0], chain[len(chain)-1], nil
}

// serve returns nil if the Secret holds a key pair, and every replica serves that one.
func (c *cluster) serve(ctx context.Context, replicas []replica, secretName string) error {
	secret, err := c.Client.CoreV1().Secrets(namespace).Get(ctx, secretName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	stored, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return err
	}
	for _, r := range replicas {
		leaf, _, err := c.handshake(ctx, r)
		if err != nil {
			return err
		}
		if !bytes.Equal(leaf.Raw, stored.Certificate[0]) {
			return errors.New(r.Name + " serves a leaf that is not the Secret's")
		}
	}
	return nil
}

// startHandshakes connects anew to each replica, over and over, and fails the test if that fails. The
// stream alone would miss a bad certificate, since the API server keeps its connections.
func (c *cluster) startHandshakes(t *testing.T, replicas []replica) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	stop = func() { cancel(); group.Wait() }
	t.Cleanup(stop)
	for _, r := range replicas {
		group.Go(func() {
			err := wait.PollUntilContextCancel(ctx, pause, true, func(ctx context.Context) (bool, error) {
				_, _, err := c.handshake(ctx, r)
				return false, err
			})
			if ctx.Err() == nil {
				t.Error(err)
			}
		})
	}
	return stop
}

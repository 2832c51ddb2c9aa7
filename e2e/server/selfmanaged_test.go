package server

import (
	"bytes"
	"context"
	"crypto/x509"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func parseCertificates(t *testing.T, text []byte) []*x509.Certificate {
	t.Helper()
	certificates, err := cert.ParseCertsPEM(text)
	testutil.Must(t, err)
	return certificates
}

func TestLeafAndCARotateWithNoFailedHandshake(t *testing.T) {
	site := takeTurn(t)
	// The leaf is renewed after 14 s, and the CA after 18 s.
	i := install(t, "certificates: {leafLifetime: 21s, caLifetime: 27s}")
	replicas := []*replica{i.start(t, "--sync-interval=500ms"), i.start(t, "--sync-interval=500ms")}
	awaitCalled(t)

	type chain struct{ leaf, ca *x509.Certificate }
	seen := map[*replica]chain{}
	leafRenewed, caRenewed := map[*replica]bool{}, map[*replica]bool{}
	testutil.Await(t, "each replica to change its leaf, and its CA", func(ctx context.Context) error {
		testutil.Must(t, guard.Called(ctx, site.ControlPlane))
		for _, r := range replicas {
			leaf, ca, err := r.handshake(ctx, i.host(), caBundle(t))
			testutil.Must(t, err)
			if before, ok := seen[r]; ok && !ca.Equal(before.ca) {
				caRenewed[r] = true
			} else if ok && !leaf.Equal(before.leaf) {
				leafRenewed[r] = true
			}
			seen[r] = chain{leaf, ca}
		}
		return testutil.Unless(len(leafRenewed) == len(replicas) && len(caRenewed) == len(replicas), "%d new leaves, %d new CAs", len(leafRenewed), len(caRenewed))
	})

	testutil.Await(t, "the metrics to give the expiry of what is served", func(ctx context.Context) error {
		leaf, ca, err := replicas[0].handshake(ctx, i.host(), caBundle(t))
		testutil.Must(t, err)
		expiry := func(certificate string) int64 {
			return int64(replicas[0].metric(t, "atmostone_certificate_expiry_timestamp_seconds", guard.Labels{"certificate": certificate}))
		}
		diff := cmp.Diff([]int64{leaf.NotAfter.Unix(), ca.NotAfter.Unix()}, []int64{expiry("leaf"), expiry("ca")})
		return testutil.Unless(diff == "", "%s", diff)
	})
}

func TestReplicasThatStartAtOnceAgreeOnOneCertificate(t *testing.T) {
	takeTurn(t)
	i := install(t, "")
	for _, state := range []string{"the chart's empty Secret", "no Secret"} {
		t.Run(state, func(t *testing.T) {
			if state == "no Secret" {
				kubectl(t, "delete", "secret", selfManagedSecret, "--namespace", i.Namespace)
			}
			// With a long interval, a replica that lost the race cannot catch up unseen.
			command := append(i.command(t), "--sync-interval=1h")
			replicas := []*replica{launchPod(t, command), launchPod(t, command), launchPod(t, command)}
			for _, r := range replicas {
				r.awaitReady(t)
			}
			stored := parseCertificates(t, i.secret(t).Data["tls.crt"])[0]
			for _, r := range replicas {
				if !i.served(t, r).Equal(stored) {
					t.Errorf("%s serves a leaf that is not the Secret's", r.address)
				}
			}
			awaitCalled(t)
		})
	}
}

func TestDeletedOrCorruptSecretHealsWithTheSameCA(t *testing.T) {
	site := takeTurn(t)
	i := install(t, "")
	r := i.start(t)
	sound := i.secret(t)
	patch := func(patch string) []string { return []string{"patch", "--type=merge", "--patch", patch} }

	for what, damage := range map[string][]string{
		"deleted":          {"delete", "--wait=false"},
		"emptied":          patch(`{"data": null}`),
		"a corrupt CA key": patch(`{"stringData": {"ca.key": "oops"}}`),
		"a corrupt leaf":   patch(`{"stringData": {"tls.crt": "oops"}}`),
	} {
		kubectl(t, append(damage, "secret", selfManagedSecret, "--namespace", i.Namespace)...)
		testutil.Await(t, "a Secret with "+what+" to heal", func(ctx context.Context) error {
			i.served(t, r) // No handshake fails meanwhile.
			secret, err := site.Client.CoreV1().Secrets(i.Namespace).Get(ctx, selfManagedSecret, metav1.GetOptions{})
			if err != nil {
				return err
			}
			_, err = cert.ParseCertsPEM(secret.Data["tls.crt"])
			return testutil.Unless(err == nil && bytes.Equal(secret.Data["ca.key"], sound.Data["ca.key"]), "not the same CA key, or no leaf: %v", err)
		})
	}

	// The Secret that the server made is still the release's.
	if diff := cmp.Diff(sound.Labels, i.secret(t).Labels); diff != "" {
		t.Errorf("labels (-before +after)\n%s", diff)
	}
	i.upgrade(t, "replicas: 3")
	testutil.Must(t, i.Uninstall(t.Context()))
	if left := kubectl(t, "get", "secrets", "--output=name", "--namespace", i.Namespace); left != "" {
		t.Errorf("after the uninstall there is still %s", left)
	}
}

func TestUpgradeKeepsTheCAAndTheEntries(t *testing.T) {
	takeTurn(t)
	i := install(t, "")
	// With no replica running, nothing can put back what Helm takes.
	testutil.Must(t, i.start(t).Stop())
	secret, entries := i.secret(t).Data, registered(t).Webhooks

	i.upgrade(t, "image: {tag: next}")
	if !cmp.Equal(secret, i.secret(t).Data) {
		t.Error("the upgrade changed the Secret")
	}
	if diff := cmp.Diff(entries, registered(t).Webhooks); diff != "" {
		t.Errorf("the upgrade changed the entries:\n%s", diff)
	}
}

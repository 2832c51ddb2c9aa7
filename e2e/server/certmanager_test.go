package server

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"atmostone.io/atmostone/internal/dev/chart"
	"atmostone.io/atmostone/internal/dev/manual"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// installCertManagerCRDs takes them from cert-manager's Go module. Its controllers run in e2e/kubelets/installed.
// Here the test writes the Secret and the caBundle, to see what the server does while the injector is late.
func installCertManagerCRDs(t *testing.T) {
	t.Helper()
	module, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/cert-manager/cert-manager").Output()
	testutil.Must(t, err)
	crds := filepath.Join(strings.TrimSpace(string(module)), "deploy", "crds")
	files := []string{"--filename", filepath.Join(crds, "cert-manager.io_certificates.yaml"), "--filename", filepath.Join(crds, "cert-manager.io_issuers.yaml")}
	kubectl(t, append([]string{"apply", "--server-side"}, files...)...)
	testutil.Await(t, "the CRDs to be served", func(ctx context.Context) error {
		_, err := siteOf(t).Kubectl(ctx, "get", "certificates,issuers")
		return err
	})
}

// issue does what cert-manager would for the leaf's Certificate.
func (i installation) issue(t *testing.T) (ca []byte) {
	t.Helper()
	spec := strings.Fields(kubectl(t, "get", "certificate", "atmostone-tls", "--namespace", i.Namespace, "--output=jsonpath={.spec.secretName} {.spec.dnsNames[0]}"))
	_, ca = i.supply(t, spec[0], spec[1])
	return ca
}

func manifestsDir(t *testing.T) string {
	t.Helper()
	root, err := programs.Root()
	testutil.Must(t, err)
	return filepath.Join(root, "deploy", "manifests")
}

// printRegistration returns the output of `atmostone registration`.
func printRegistration(t *testing.T, args ...string) string {
	t.Helper()
	text, err := siteOf(t).Command(t.Context(), binary(t), append([]string{"registration", "--cert-manager"}, args...)...).Output()
	testutil.Must(t, err)
	return string(text)
}

// handOver is the step in CHANGELOG.md, for manifests that carried the webhooks.
func handOver(t *testing.T) {
	t.Helper()
	step, err := manual.Changelog.Block("sh", "Upgrading the plain manifests")
	testutil.Must(t, err)
	_, err = process.Output(siteOf(t).Command(t.Context(), "sh", "-ec", step))
	testutil.Must(t, err)
}

func TestPlainManifestsTakeOverTheWebhooksThatKubectlWrote(t *testing.T) {
	site := takeTurn(t)
	installCertManagerCRDs(t)
	i := installation{chart.Release{Cluster: site.ControlPlane, Namespace: name}}
	for _, how := range []string{"--server-side=false", "--server-side=true"} {
		t.Run(how, func(t *testing.T) {
			t.Cleanup(func() {
				// The Namespace stays, since no controller here would finish deleting it.
				_, err := site.Kubectl(context.Background(), "delete", "--kustomize", manifestsDir(t), "--selector", "app.kubernetes.io/name="+name)
				testutil.Must(t, err)
			})
			_, err := site.Apply(t.Context(), strings.Replace(printRegistration(t), "name: workload.open", "name: retired.open", 1), how)
			testutil.Must(t, err)
			kubectl(t, "apply", how, "-f", filepath.Join(manifestsDir(t), "namespace.yaml"))
			kubectl(t, "delete", "secret", "atmostone-tls", "-n", name, "--ignore-not-found")
			_, ca := i.supply(t, "atmostone-tls", i.host())
			editRegistration(t, func(entry *admissionregistrationv1.ValidatingWebhook) {
				entry.ClientConfig.CABundle, entry.ClientConfig.Service.Path = ca, new(fixedPath)
			})
			before := registered(t).Webhooks

			handOver(t)
			kubectl(t, "apply", how, "--kustomize", manifestsDir(t))
			if diff := cmp.Diff(before, registered(t).Webhooks); diff != "" {
				t.Fatalf("the apply changed the webhooks before a new replica ran:\n%s", diff)
			}
			r := i.start(t, "--sync-interval=100ms")
			awaitCalled(t)
			r.awaitMetric(t, "atmostone_registration_drift", 0)
			after := registered(t).Webhooks
			if registeredPath(t) == fixedPath {
				t.Error("the path is still the fixed one")
			}
			if out := kubectl(t, "apply", how, "--kustomize", manifestsDir(t)); strings.Contains(out, "Warning") || !cmp.Equal(after, registered(t).Webhooks) {
				t.Errorf("a second apply changed the webhooks, or warned:\n%s", out)
			}
		})
	}
}

func TestAnExternalRegistrationNeedsNoWriteAccess(t *testing.T) {
	site := takeTurn(t)
	installCertManagerCRDs(t)
	i := install(t, "certificates: {source: cert-manager}\nregistration: {external: true}")
	printed := printRegistration(t, "--namespace", i.Namespace)
	if printed == printRegistration(t, "--namespace", i.Namespace) {
		t.Error("two runs printed the same path")
	}
	_, err := site.Apply(t.Context(), printed)
	testutil.Must(t, err)
	t.Cleanup(func() {
		_, err := site.Kubectl(context.Background(), "delete", "validatingwebhookconfiguration", name)
		testutil.Must(t, err)
	})
	out, _ := site.Kubectl(t.Context(), "auth", "can-i", "patch", "validatingwebhookconfigurations/"+name,
		"--as=system:serviceaccount:"+i.Namespace+":"+name)
	if !slices.Contains(strings.Fields(out), "no") {
		t.Errorf("may the server patch its entries? %s", out)
	}
	inject := func(cas ...[]byte) {
		editRegistration(t, func(entry *admissionregistrationv1.ValidatingWebhook) {
			entry.ClientConfig.CABundle = slices.Concat(cas...)
		})
	}

	oldCA := i.issue(t)
	r := launchPod(t, i.command(t), "--sync-interval=100ms")
	r.awaitUnready(t, "caBundle does not vouch")
	inject(oldCA)
	r.awaitReady(t)
	awaitCalled(t)
	r.awaitMetric(t, "atmostone_registration_drift", 0)
	oldLeaf := i.served(t, r)

	newCA := i.issue(t)
	awaitRounds(t)
	if !i.served(t, r).Equal(oldLeaf) {
		t.Error("the leaf changed before its CA was registered")
	}
	inject(oldCA, newCA)
	testutil.Await(t, "the new leaf", func(context.Context) error { return testutil.Unless(!i.served(t, r).Equal(oldLeaf), "the old leaf") })

	editRegistration(t, failOpen)
	r.awaitMetric(t, "atmostone_registration_drift", 1)
	r.awaitLog(t, "differs in failurePolicy")
}

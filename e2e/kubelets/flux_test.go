//go:build e2e

package kubelets

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// flux is the real kustomize-controller. The test stands in for the source-controller, which serves each commit as an archive.
type flux struct {
	cluster
	archives, url string
}

func (c cluster) startFlux(t *testing.T) flux {
	t.Helper()
	source, err := programs.Source(t.Context(), programs.Flux, "github.com/fluxcd/kustomize-controller")
	testutil.Must(t, err)
	c.do(t, "create -f %s/config/crd/bases", source)
	for kind, plural := range map[string]string{
		"GitRepository": "gitrepositories", "OCIRepository": "ocirepositories", "Bucket": "buckets", "ExternalArtifact": "externalartifacts",
	} {
		_, err := c.Apply(t.Context(), fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]s.source.toolkit.fluxcd.io},
  spec: {group: source.toolkit.fluxcd.io, scope: Namespaced, names: {kind: %[1]s, plural: %[2]s},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
			kind, plural))
		testutil.Must(t, err)
	}
	c.do(t, "wait crds --all --for=condition=Established")
	c.do(t, "create namespace flux-system")
	c.do(t, "-n flux-system create serviceaccount kustomize-controller")
	c.do(t, "create clusterrolebinding flux --clusterrole=cluster-admin --serviceaccount=flux-system:kustomize-controller")
	account, err := c.ServiceAccount(t.Context(), "flux-system", "kustomize-controller")
	testutil.Must(t, err)
	c.serve(t, programs.Flux, account, "--metrics-addr=0", "--health-addr=0")

	listener, err := c.Listen()
	testutil.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	f := flux{c, t.TempDir(), "http://" + listener.Addr().String()}
	go func() { _ = http.Serve(listener, http.FileServer(http.Dir(f.archives))) }()
	return f
}

// commit gives a repository the app in these namespaces, and returns the revision. A Kustomization of the same name prunes.
func (f flux) commit(t *testing.T, repository, namespaceLabels string, namespaces ...string) string {
	t.Helper()
	manifest := "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: " + repository + "}}\n"
	for _, namespace := range namespaces {
		manifest += fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}\n---\n", namespace, namespaceLabels) +
			fmt.Sprintf(app, namespace)
	}
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	testutil.Must(t, errors.Join(files.AddFS(fstest.MapFS{"all.yaml": {Mode: 0o644, Data: []byte("---\n" + manifest)}}), files.Close(), zipped.Close()))
	digest := fmt.Sprintf("%x", sha256.Sum256(archive.Bytes()))
	testutil.Must(t, os.WriteFile(filepath.Join(f.archives, digest), archive.Bytes(), 0o600))
	revision := "main@sha1:" + digest[:40]
	_, err := f.Apply(t.Context(), fmt.Sprintf(`---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {namespace: flux-system, name: %[1]s},
  status: {artifact: {url: "%[2]s/%[3]s", path: %[3]q, digest: "sha256:%[3]s", revision: %[4]q}}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {namespace: flux-system, name: %[1]s},
  spec: {sourceRef: {kind: GitRepository, name: %[1]s}, prune: true, wait: true, interval: 1h, retryInterval: 5s, timeout: 3m}}`,
		repository, f.url, digest, revision))
	testutil.Must(t, err)
	return revision
}

func (f flux) awaitReady(t *testing.T, repository, revision string) {
	t.Helper()
	testutil.Await(t, "the Kustomization "+repository+" to be Ready", f.says(readyOf(repository), "Applied revision: "+revision))
}

func readyOf(repository string) string {
	return "-n flux-system get kustomization " + repository + ` -o jsonpath={.status.conditions[?(@.type=="Ready")].message}`
}

func (f flux) checkDroppedNamespace(t *testing.T) {
	const name = "db"
	f.awaitReady(t, name, f.commit(t, name, "", name))
	disks := f.writeRows(t, name)

	f.awaitReady(t, name, f.commit(t, name, ""))
	for _, disk := range disks {
		disk.awaitTrashed(t)
	}

	t.Log("the revert starts the app on empty disks")
	revert := f.commit(t, name, "", name)
	f.awaitReady(t, name, revert)
	f.awaitRows(t, name, noRows)
	out, err := f.script(t, t.TempDir(), runbook(t, "After a GitOps sync"))
	testutil.Must(t, err)
	t.Log(out)
	f.awaitRows(t, name, oldRows)

	f.do(t, "label namespace %s atmostone.io/protect=true", name)
	f.do(t, "-n flux-system annotate kustomization %s reconcile.fluxcd.io/requestedAt=restored", name)
	f.do(t, "-n flux-system wait kustomization/%s --for=jsonpath={.status.lastHandledReconcileAt}=restored --timeout=3m", name)
	f.awaitReady(t, name, revert)
	f.awaitRows(t, name, oldRows)
	if labels := f.do(t, "get namespace %s -o jsonpath={.metadata.labels}", name); strings.Contains(labels, "atmostone.io/protect") {
		t.Errorf("the sync has left kubectl's label, which the docs say that it removes: %s", labels)
	}
}

func (f flux) checkProtectedNamespace(t *testing.T) {
	const name, protected = "bank", `atmostone.io/protect: "true"`
	f.awaitReady(t, name, f.commit(t, name, protected, name))
	f.writeRows(t, name)

	f.commit(t, name, protected)
	testutil.Await(t, "the refusal in its status", f.says(readyOf(name), "Deleting namespace bank also deletes the disks of 2 PVCs"))
	status := f.do(t, "%s", readyOf(name))
	expectWords(t, status, "ack-data-loss-risk=true")
	t.Log(status)
	f.do(t, "-n flux-system wait kustomization/%s --for=condition=Ready=False --timeout=3m", name)
	// That is how it knows to try again.
	expectWords(t, f.do(t, "-n flux-system get kustomization %s -o jsonpath={.status.inventory}", name), "_bank__Namespace")
	f.awaitRows(t, name, oldRows)
	if secret := f.do(t, "-n %s get secret pg --ignore-not-found -o name", name); secret != "" {
		t.Errorf("the prune has left %s, which the docs say that it takes", secret)
	}

	f.awaitReady(t, name, f.commit(t, name, protected, name))
	f.do(t, "-n %s get secret pg", name)
	f.awaitRows(t, name, oldRows)
}

func (f flux) checkPreviews(t *testing.T, g *guard.Guard) {
	const repository = "previews"
	var previews []string
	for i := range 20 {
		previews = append(previews, fmt.Sprint("pr-", i))
	}
	f.awaitReady(t, repository, f.commit(t, repository, "", previews...))
	f.awaitReady(t, repository, f.commit(t, repository, ""))
	testutil.Await(t, "the previews to go", func(ctx context.Context) error {
		left, err := f.Kubectl(ctx, "get", "namespaces", "--output=name")
		return errors.Join(err, testutil.Unless(!strings.Contains(left, "/pr-"), "these are left:\n%s", left))
	})
	for _, preview := range previews {
		if denials := denialsIn(t, g, preview); denials != nil {
			t.Errorf("the guard refused %+v", denials)
		}
	}
	trashed := f.do(t, "get pv -l atmostone.io/trash=true -o jsonpath={.items[*].spec.claimRef.namespace}")
	if got := strings.Count(trashed, "pr-"); got != 2*len(previews) {
		t.Errorf("the trash has %d of their disks: %s", got, trashed)
	}
}

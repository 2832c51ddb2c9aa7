//go:build e2e

package apiserver_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestAtScaleACRDWithClaimsIn2000Namespaces(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	stage(t, cluster, "crds", nil)
	testutil.InParallel(t, 8, 2000, func(i int) error {
		ctx, core, name := t.Context(), cluster.Client.CoreV1(), fmt.Sprint("team-", i)
		_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		err = errors.Join(err, cases.CreateDisk(ctx, cluster.Client, name, name))
		_, patchErr := core.PersistentVolumeClaims(name).Patch(ctx, name, types.MergePatchType,
			[]byte(`{"metadata":{"ownerReferences":[{"apiVersion":"postgresql.cnpg.io/v1","kind":"Cluster","name":"pg","uid":"u"}]}}`),
			metav1.PatchOptions{})
		return errors.Join(err, patchErr)
	})
	p := newProxy(t, cluster)
	guard.ForTest(t, cluster, guard.Options{Kubeconfig: p.kubeconfig})
	remove := func() (denial string) {
		// Every answer must be a denial. On a machine that is starved, some are the cautious one.
		testutil.Await(t, "a denial that has read everything", func(ctx context.Context) error {
			p.reset(nil)
			denial, _ = cluster.Kubectl(ctx, "delete", "crd", "clusters.postgresql.cnpg.io", "--dry-run=server")
			wantDenied(t, cases.Result{Refusal: denial}, true)
			return testutil.Unless(!strings.Contains(denial, "could not read"), "%s", denial)
		})
		return denial
	}
	denial := remove()
	wantText(t, denial, "the disks of 2000 PVCs", "are in 2000 namespaces, and the commands below may cover only 8")
	if strings.Contains(denial, "annotation on a namespace") {
		t.Errorf("its commands annotate PVCs:\n%s", denial)
	}
	if lists := slices.DeleteFunc(p.reset(nil), func(read string) bool { return strings.Contains(read, "continue=") }); len(lists) > 5 {
		t.Errorf("it took %d reads, without their later pages", len(lists))
	}
	_, override := commands(denial)
	_, err := paste(t, cluster, strings.Join(override, " && "))
	testutil.Must(t, err)
	wantText(t, remove(), "are in 1992 namespaces")
}

func TestAtScaleANamespaceOf2000Claims(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	kubectl(t, cluster, "create", "namespace", "big")
	kubectl(t, cluster, "label", "namespace", "big", "atmostone.io/protect=true")
	testutil.InParallel(t, 8, 2000, func(i int) error { return cases.CreateDisk(t.Context(), cluster.Client, "big", fmt.Sprint("data-", i)) })
	remove := func() string {
		output, _ := cluster.Kubectl(t.Context(), "delete", "namespace", "big", "--dry-run=server")
		return output
	}

	g := guard.ForTest(t, cluster, guard.Options{})
	denial := remove()
	wantText(t, denial, "includes 2000 protected disks", "and 1992 more")
	if len(denial) > 1200 {
		t.Errorf("the denial has %d bytes:\n%s", len(denial), denial)
	}
	peak, err := g.PeakResident()
	if err != nil || peak > 128<<20 {
		t.Errorf("the guard peaked at %d MiB (%v)", peak>>20, err)
	}
	_, override := commands(denial)
	_, err = paste(t, cluster, strings.Join(override, " && "))
	testutil.Must(t, err)
	wantText(t, remove(), "has the annotation ack-data-loss-risk")
}

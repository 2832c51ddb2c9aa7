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

// A CRD is cluster-wide, so these cannot share a cluster with the other cases.
func TestDeletingACRD(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	namespace := stage(t, cluster, "crd", pick(t, "Cluster that owns a claim deleted"))[0].Name
	guard.ForTest(t, cluster, guard.Options{})
	deleteAs := func(user cases.User, args ...string) string {
		output, _ := cluster.Kubectl(t.Context(), append(args, "delete", "crd", "clusters.postgresql.cnpg.io", "--as="+string(user), "--as-group=system:masters")...)
		return output
	}
	refusal := deleteAs(cases.Person)
	wantDenied(t, cases.Result{Refusal: refusal}, true)
	wantText(t, refusal, namespace+"/data-pg-0")
	if output := deleteAs(cases.Controller, "--dry-run=server"); strings.Contains(output, "atmostone") {
		t.Errorf("automation got %s", output)
	}
	kubectl(t, cluster, "label", "namespace", namespace, "atmostone.io/protect=true")
	denial := deleteAs(cases.Controller)
	wantDenied(t, cases.Result{Refusal: denial}, true)
	_, override := commands(denial)
	for _, command := range override {
		_, err := paste(t, cluster, command)
		testutil.Must(t, err)
	}
	wantText(t, deleteAs(cases.Controller), "Admitted on ack-data-loss-risk", "deleted")
}

func TestWhatElseCanFailClosed(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	const node, claim, inProtected = "Unreachable Node deleted", "claim of a running member deleted", "protected claim deleted by a deploy tool"
	scenes := stage(t, cluster, "closed", pick(t, node, claim, inProtected,
		"Node deleted, acknowledged", "Node deleted by a controller", "claim deleted, acknowledged", "claim deleted by a controller",
		"acknowledged claim deleted by a deploy tool", "member's claim deleted by a deploy tool", "protected claim deleted by the collector",
		"claim that opts out deleted in a protected namespace", "ephemeral volume deleted in a protected namespace"))
	for setting, closed := range map[string]string{"node-delete": node, "claim-delete": claim, "protected-claim-delete": inProtected} {
		t.Run(setting, func(t *testing.T) {
			g := guard.ForTest(t, cluster, guard.Options{Config: "failClosed: [" + setting + "]"})
			checkVerdicts(t, g, scenes, cases.DryRun)
			if drift := metrics(t, g).Sum("atmostone_registration_drift", nil); drift != 0 {
				t.Error("what is registered differs from the configuration")
			}
			g.Kill()
			each(t, scenes, func(t *testing.T, s *cases.Scene) {
				if refusal := play(t, s, cases.DryRun).Refusal; strings.Contains(refusal, "failed calling webhook") != (s.Case.Name == closed) {
					t.Errorf("with the guard down, got %q", refusal)
				}
			})
		})
	}
	t.Run("protected-claim-delete, in a namespace that is listed", func(t *testing.T) {
		scene := find(t, scenes, claim)
		guard.ForTest(t, cluster, guard.Options{Config: "{failClosed: [protected-claim-delete], disks: {protected: {namespaces: ['" + scene.Name + "*']}}}"}).Kill()
		wantText(t, play(t, scene, cases.DryRun).Refusal, "failed calling webhook")
		wantDenied(t, play(t, find(t, scenes, "member's claim deleted by a deploy tool"), cases.DryRun), false)
	})
}

func TestACRDWithClaimsIn2000Namespaces(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	stage(t, cluster, "crds", nil)
	inParallel(t, 2000, func(i int) error {
		ctx, core, name := t.Context(), cluster.Client.CoreV1(), fmt.Sprint("team-", i)
		_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		err = errors.Join(err, cases.CreateDisk(ctx, cluster.Client, name, name))
		_, patchErr := core.PersistentVolumeClaims(name).Patch(ctx, name, types.MergePatchType,
			[]byte(`{"metadata":{"ownerReferences":[{"apiVersion":"postgresql.cnpg.io/v1","kind":"Cluster","name":"pg","uid":"u"}]}}`), metav1.PatchOptions{})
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
	wantText(t, denial, "deletes 2000 PVCs", "are in 2000 namespaces, and the commands below may cover only 8")
	if lists := slices.DeleteFunc(p.reset(nil), func(read string) bool { return strings.Contains(read, "continue=") }); len(lists) > 5 {
		t.Errorf("it took %d reads, without their later pages", len(lists))
	}
	_, override := commands(denial)
	_, err := paste(t, cluster, strings.Join(override, " && "))
	testutil.Must(t, err)
	wantText(t, remove(), "are in 1992 namespaces")
}

func TestANamespaceOf2000Claims(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	kubectl(t, cluster, "create", "namespace", "big")
	kubectl(t, cluster, "label", "namespace", "big", "atmostone.io/protect=true")
	inParallel(t, 2000, func(i int) error { return cases.CreateDisk(t.Context(), cluster.Client, "big", fmt.Sprint("data-", i)) })
	remove := func() string {
		output, _ := cluster.Kubectl(t.Context(), "delete", "namespace", "big", "--dry-run=server")
		return output
	}

	g := guard.ForTest(t, cluster, guard.Options{})
	denial := remove()
	wantText(t, denial, "takes away 2000 protected disks", "and 1992 more")
	if len(denial) > 1000 {
		t.Errorf("the denial has %d bytes:\n%s", len(denial), denial)
	}
	peak, err := g.PeakResident()
	if err != nil || peak > 128<<20 {
		t.Errorf("the guard peaked at %d MiB (%v)", peak>>20, err)
	}
	_, override := commands(denial)
	_, err = paste(t, cluster, strings.Join(override, " && "))
	testutil.Must(t, err)
	wantText(t, remove(), "Admitted on ack-data-loss-risk")
}

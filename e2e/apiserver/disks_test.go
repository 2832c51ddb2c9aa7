package apiserver_test

import (
	"strings"
	"testing"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func checkCRDDelete(t *testing.T, cluster *controlplane.ControlPlane) {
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
	wantText(t, deleteAs(cases.Controller), "has the annotation ack-data-loss-risk", "deleted")
}

func checkStorageCRDDelete(t *testing.T, cluster *controlplane.ControlPlane) {
	namespace := stage(t, cluster, "storage", pick(t, "Longhorn's UI deletes a Bound disk"))[0].Name
	guard.ForTest(t, cluster, guard.Options{})
	remove := []string{"delete", "crd", "volumes.longhorn.io", "--dry-run=server", "--as=" + string(cases.Controller), "--as-group=system:masters"}
	denial, _ := cluster.Kubectl(t.Context(), remove...)
	wantDenied(t, cases.Result{Refusal: denial}, true)
	wantText(t, denial, namespace+"/data-pg-0")
	_, override := commands(denial)
	for _, command := range override {
		_, err := paste(t, cluster, command)
		testutil.Must(t, err)
	}
	kubectl(t, cluster, remove...)
}

func checkFailClosed(t *testing.T, cluster *controlplane.ControlPlane) {
	const node, claim, inProtected = "Unreachable Node deleted", "claim of a running member deleted", "protected claim deleted by a deploy tool"
	scenes := stage(t, cluster, "closed", pick(t, node, claim, inProtected,
		"Node deleted, acknowledged", "Node deleted by a controller", "claim deleted, acknowledged", "claim deleted by a controller",
		"acknowledged claim deleted by a deploy tool", "member's claim deleted by a deploy tool", "protected claim deleted by the collector",
		"claim that opts out deleted in a protected namespace", "ephemeral volume deleted in a protected namespace"))
	for setting, closed := range map[string]string{"node-delete": node, "claim-delete": claim, "protected-claim-delete": inProtected} {
		t.Run(setting, func(t *testing.T) {
			g := guard.ForTest(t, cluster, guard.Options{Config: "failClosed: [" + setting + "]"})
			playUnder(t, cluster, g, scenes, cases.DryRun).check(t)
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

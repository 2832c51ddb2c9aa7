package apiserver_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestARefusalStandsOnEveryReplica(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	const name = "claim that a set names deleted"
	scenes := stage(t, cluster, "stands", pick(t, name, name, name))
	refused, onlyTried, retained := scenes[0], scenes[1], scenes[2]
	g := guard.ForTest(t, cluster, guard.Options{})
	for scene, effect := range map[*cases.Scene]cases.Effect{refused: cases.Real, onlyTried: cases.DryRun, retained: cases.Real} {
		wantDenied(t, play(t, scene, effect), true)
		kubectl(t, cluster, "-n", scene.Name, "delete", "statefulset", "pg")
	}
	kubectl(t, cluster, "patch", "pv", retained.Name, "-p", `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)
	for _, replica := range []string{"this", "another"} {
		t.Log(replica, "replica")
		wantText(t, play(t, refused, cases.DryRun).Refusal, "that refusal stands")
		wantDenied(t, play(t, onlyTried, cases.DryRun), false)
		wantDenied(t, play(t, retained, cases.DryRun), false)
		testutil.Must(t, g.Stop())
		g = guard.ForTest(t, cluster, guard.Options{})
	}

	testutil.Must(t, g.Stop())
	g = guard.ForTest(t, cluster, guard.Options{Config: "acknowledgementTTL: 2s"})
	testutil.Await(t, "the refusal to lapse", func(context.Context) error {
		return testutil.Unless(play(t, refused, cases.DryRun).Refusal == "", "it stands")
	})
	testutil.Must(t, g.Stop())
	guard.ForTest(t, cluster, guard.Options{})
	kubectl(t, cluster, "-n", refused.Name, "annotate", "pvc", "data-pg-0", "ack-data-loss-risk=true")
	wantDenied(t, play(t, refused, cases.Real), false)
}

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
	wantText(t, deleteAs(cases.Person, "--dry-run=server"), "Warning: atmostone: ", namespace+"/data-pg-0")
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
	const node, claim, inProtected = "Unreachable Node deleted", "claim of a running member deleted", "protected claim deleted by the collector"
	scenes := stage(t, cluster, "closed", pick(t, node, claim, inProtected,
		"Node deleted, acknowledged", "Node deleted by a controller", "claim deleted, acknowledged", "claim deleted by a controller",
		"acknowledged claim deleted by the collector", "claim that opts out deleted by the collector", "ephemeral volume deleted in a protected namespace"))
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
}

func TestANamespaceOf2000Claims(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	kubectl(t, cluster, "create", "namespace", "big")
	kubectl(t, cluster, "label", "namespace", "big", "atmostone.io/protect=true")
	var creating errgroup.Group
	creating.SetLimit(8)
	for i := range 2000 {
		creating.Go(func() error { return cases.CreateDisk(t.Context(), cluster.Client, "big", fmt.Sprint("data-", i)) })
	}
	testutil.Must(t, creating.Wait())
	remove := func() string {
		output, _ := cluster.Kubectl(t.Context(), "delete", "namespace", "big", "--dry-run=server")
		return output
	}

	g := guard.ForTest(t, cluster, guard.Options{})
	denial := remove()
	wantText(t, denial, "destroys 2000 protected disks", "and 1992 more")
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

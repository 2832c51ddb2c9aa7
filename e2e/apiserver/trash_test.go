package apiserver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func checkEndOfAClaim(t *testing.T, cluster *controlplane.ControlPlane) {
	powerless, err := guard.RegistrarOnly(t.Context(), cluster)
	testutil.Must(t, err)
	const waits, warns = "must wait, since its disk could not be put into atmostone's trash", "may not be in atmostone's trash"
	for i, tc := range []struct {
		config  string
		trashes bool
		// withNoRights is what the caller is told by a guard that cannot read the volume.
		withNoRights string
	}{
		{"mode: enforce", true, waits},
		{"{mode: audit, rules: {volume: enforce}}", true, waits},
		{"mode: warn", true, warns},
		{"exemptNamespaces: [$ns]", true, warns},
		{"rules: {volume: audit}", false, ""},
		{"disks: {trash: {max: 0}}", false, ""},
		{"disks: {disposable: {namespaces: [$ns]}}", false, waits},
	} {
		t.Run(tc.config, func(t *testing.T) {
			scenes := stage(t, cluster, fmt.Sprint("end", i), pick(t, "claim ends", "claim ends"))
			able, unable := scenes[0], scenes[1]
			g := guard.ForTest(t, cluster, guard.Options{Config: able.Expand(tc.config)})
			if text := play(t, able, cases.Real).Text(); text != "" || volumesInTrash(t, cluster).Has(able.Name) != tc.trashes {
				t.Errorf("got %q, and want the volume in the trash: %v", text, tc.trashes)
			}
			testutil.Must(t, g.Stop())

			guard.ForTest(t, cluster, guard.Options{Config: unable.Expand(tc.config), Kubeconfig: powerless.Kubeconfig})
			result := play(t, unable, cases.Real)
			wantDenied(t, result, tc.withNoRights == waits)
			if (result.Text() == "") != (tc.withNoRights == "") || !strings.Contains(result.Text(), tc.withNoRights) {
				t.Errorf("with no rights, got %q, want %q", result.Text(), tc.withNoRights)
			}
		})
	}
}

func checkWayOutForAClaim(t *testing.T, cluster *controlplane.ControlPlane) {
	scene := stage(t, cluster, "waits", pick(t, "protected claim ends"))[0]
	powerless, err := guard.RegistrarOnly(t.Context(), cluster)
	testutil.Must(t, err)
	g := guard.ForTest(t, cluster, guard.Options{Config: "contact: storage-oncall", Kubeconfig: powerless.Kubeconfig})
	refusal := play(t, scene, cases.Real).Refusal
	wantText(t, refusal, "For help: storage-oncall")
	steps, _ := commands(refusal)
	g.Kill()
	wantText(t, play(t, scene, cases.Real).Refusal, "failed calling webhook")

	for _, command := range slices.DeleteFunc(steps, func(command string) bool { return command == "kubectl atmostone doctor" }) {
		if output, err := paste(t, cluster, command); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, output)
		}
	}
	wantDenied(t, play(t, scene, cases.Real), false)
	volume, err := cluster.Client.CoreV1().PersistentVolumes().Get(t.Context(), scene.Name, metav1.GetOptions{})
	testutil.Must(t, err)
	if got := volume.Spec.PersistentVolumeReclaimPolicy; got != corev1.PersistentVolumeReclaimRetain {
		t.Errorf("the claim is gone, and its volume has the policy %s", got)
	}
}

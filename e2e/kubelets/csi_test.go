//go:build e2e

package kubelets

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/e2e/internal/rig"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// The nodes n1 and n3 share a zone, so a disk can move between them and not to n2.
func TestACSIDriverWithFluxAndHelm(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Options{Nodes: 3})
	c.installDriver(t, "a", "b", "a")
	g := c.startGuard(t)
	flux := c.startFlux(t)
	t.Run("with no setting", func(t *testing.T) {
		for name, run := range map[string]func(*testing.T){
			"a disk comes back in its zone": c.checkRestoreInZone,
			"Flux drops a namespace":        flux.checkDroppedNamespace,
			"Flux drops a protected one":    flux.checkProtectedNamespace,
			"Helm 3":                        func(t *testing.T) { c.checkHelm(t, helm3) },
			"Helm 4":                        func(t *testing.T) { c.checkHelm(t, helm4) },
		} {
			t.Run(name, func(t *testing.T) { t.Parallel(); run(t) })
		}
	})
	t.Run("twenty previews", func(t *testing.T) { flux.checkPreviews(t, g) })

	testutil.Must(t, g.Stop())
	guard.ForTest(t, c.ControlPlane, guard.Options{Config: "disks: {trash: {min: 15s, max: 15s}}", Args: []string{"--sweep-interval=2s"}})
	t.Run("a lost node's disk detaches, and is deleted when its time is up", c.checkLostNodeAndPurge)
}

// applyApp creates the namespace and the app, whose pod goes to that node if it can.
func (c cluster) applyApp(t *testing.T, namespace, node string) {
	t.Helper()
	const preference = "      affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: " +
		"{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%[2]s]}]}}]}}\n"
	_, err := c.Apply(t.Context(), fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}\n---\n"+app+preference, namespace, node))
	testutil.Must(t, err)
}

// deployApp starts it on n1.
func (c cluster) deployApp(t *testing.T, namespace string) []csiDisk {
	t.Helper()
	c.applyApp(t, namespace, "n1")
	disks := c.writeRows(t, namespace)
	if node := disks[0].attachedTo(); node != "n1" {
		t.Fatalf("the disk is attached to %q", node)
	}
	return disks
}

func (c cluster) checkRestoreInZone(t *testing.T) {
	const namespace = "zonal"
	old := c.deployApp(t, namespace)
	lose := func() {
		c.do(t, "delete namespace %s%sci:deployer", namespace, asAccount)
		for _, disk := range old {
			disk.awaitTrashed(t)
		}
	}
	lose()
	c.mustPlugin(t, "restore namespace/"+namespace)
	c.applyApp(t, namespace, "n2")
	c.awaitRows(t, namespace, oldRows)

	t.Log("it is lost again, and the set starts on empty disks in the other zone")
	lose()
	c.applyApp(t, namespace, "n2")
	c.awaitRows(t, namespace, noRows)
	empty := c.diskOf(t, namespace, "data-pg-0")
	if node := empty.attachedTo(); node != "n2" {
		t.Fatalf("the empty disk is attached to %q", node)
	}
	c.mustPlugin(t, "restore namespace/"+namespace+" --replace")
	c.awaitRows(t, namespace, oldRows)
	empty.awaitTrashed(t)
	if node := old[0].attachedTo(); node != "n1" && node != "n3" {
		t.Errorf("the old disk is attached to %q, outside its zone", node)
	}
}

func (c cluster) checkLostNodeAndPurge(t *testing.T) {
	const namespace = "lost"
	// Their pods would only slow the release down.
	c.do(t, "delete statefulsets --all --all-namespaces --cascade=orphan")
	c.do(t, "delete pods --all --all-namespaces")
	disks, lost := c.deployApp(t, namespace), c.Nodes[0]
	testutil.Must(t, lost.PowerOff(t.Context()))
	testutil.Must(t, lost.AwaitUnreachable(t.Context()))
	c.refusal(t, "-n %s delete pod pg-0 --force", namespace)
	c.refusal(t, "delete volumeattachments --all --dry-run=server")
	if node := disks[0].attachedTo(); node != lost.Name {
		t.Errorf("before the release, the disk is attached to %q", node)
	}
	out, err := c.release(t, lost)
	testutil.Must(t, err)
	t.Log(out)
	c.awaitRows(t, namespace, oldRows)
	if node := disks[0].attachedTo(); node != "n3" {
		t.Errorf("after the release, the disk is attached to %q", node)
	}

	c.do(t, "-n %s delete statefulset pg", namespace)
	disks[0].cluster.awaitTrashed(t, disks[0].volume, disks[0].folder+"/data/row")
	testutil.Await(t, "the driver to delete the disk", func(ctx context.Context) error {
		_, err := os.Stat(disks[0].folder)
		volumes, listErr := c.Kubectl(ctx, "get", "pv", "--output=name")
		return errors.Join(listErr, testutil.Unless(errors.Is(err, fs.ErrNotExist), "its folder is still there"),
			testutil.Unless(!strings.Contains(volumes, disks[0].volume), "its volume is still there"))
	})
	if _, err := os.Stat(disks[1].folder + "/data/row"); err != nil {
		t.Errorf("the disk that is still claimed: %v", err)
	}
}

//go:build e2e

package kubelets

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"atmostone.io/atmostone/e2e/internal/rig"
	"atmostone.io/atmostone/internal/dev/manual"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// reader runs the manual's commands as they are written, but for the node's name.
type reader struct {
	cluster
	node   string
	blocks []string
	used   map[string]bool
}

// block returns the one that has these words.
func (r *reader) block(t *testing.T, words string) string {
	t.Helper()
	i := slices.IndexFunc(r.blocks, func(block string) bool { return strings.Contains(block, words) })
	if i < 0 {
		t.Fatalf("no commands have %q", words)
	}
	r.used[r.blocks[i]] = true
	return strings.ReplaceAll(r.blocks[i], "n7", r.node)
}

func (r *reader) run(t *testing.T, script string) string {
	t.Helper()
	out, err := r.script(t, t.TempDir(), script)
	testutil.Must(t, err)
	t.Logf("$ %s%s", script, out)
	return out
}

func (r *reader) follow(t *testing.T, words string) string {
	t.Helper()
	return r.run(t, r.block(t, words))
}

// finds is for a command that must exit with 1, and say this.
func (r *reader) finds(t *testing.T, words, want string) {
	t.Helper()
	expectWords(t, r.run(t, "code=0; "+strings.TrimSpace(r.block(t, words))+" || code=$?; test $code = 1\n"), want)
}

func TestForAReleaseTheRunbooksWorkAsWritten(t *testing.T) {
	t.Parallel()
	r := &reader{cluster: newCluster(t, rig.Options{Nodes: 3}), node: "n1", used: map[string]bool{}}
	for _, page := range []manual.Page{manual.LostDisk, manual.LostNode, manual.Stuck, manual.GuardDown, manual.Recipes} {
		blocks, err := page.Blocks("sh", "")
		testutil.Must(t, err)
		r.blocks = append(r.blocks, blocks...)
	}
	// The tests of Flux, Helm, CloudNativePG, the trash and the upgrade run these.
	for _, words := range []string{"namespace/db --replace", "install pg", "rollback pg", "cluster.yaml", "fencedInstances", "--validate", "jq -s"} {
		r.block(t, words)
	}
	r.installDriver(t, "a", "b", "a")
	g := r.startGuard(t)
	for _, step := range []func(*testing.T){r.loseDisks, r.loseNodes, r.fillZone, r.destroyDisks} {
		step(t)
	}
	disks := r.deployApp(t, "db")
	g.Kill()
	r.outage(t, disks[0])
	for _, block := range r.blocks {
		if !r.used[block] {
			t.Errorf("nothing runs:\n%s", block)
		}
	}
}

func (r *reader) loseDisks(t *testing.T) {
	lose := func() {
		disk := r.diskOf(t, "db", "data-pg-0")
		r.do(t, "delete namespace db%sci:deployer", asAccount)
		disk.awaitTrashed(t)
	}
	startEmpty := func() {
		lose()
		r.applyApp(t, "db", "n1")
		r.awaitRows(t, "db", noRows)
	}
	r.deployApp(t, "db")
	lose()
	expectWords(t, r.follow(t, "trash -n db"), "db/data-pg-0")
	expectWords(t, r.run(t, "kubectl get pv -l atmostone.io/trash=true\n"), "db/data-pg-0")
	expectWords(t, r.run(t, "kubectl atmostone history -n db\n"), "with the handle")
	r.follow(t, "# one PVC")
	r.applyApp(t, "db", "n1")
	r.awaitRows(t, "db", oldRows)

	beside, inPlace, _ := strings.Cut(r.block(t, "--as-claim"), "\n")
	startEmpty()
	expectWords(t, r.run(t, beside), "db/data-old")
	r.writeRows(t, "db")
	startEmpty()
	r.run(t, inPlace)
	r.awaitRows(t, "db", "data,")
}

func (r *reader) loseNodes(t *testing.T) {
	nodeOfPod := func() *rig.Node {
		r.do(t, "-n db wait pod/pg-0 --for=condition=Ready --timeout=3m")
		r.node = r.do(t, "-n db get pod pg-0 -o jsonpath={.spec.nodeName}")
		return r.Nodes[slices.IndexFunc(r.Nodes, func(n *rig.Node) bool { return n.Name == r.node })]
	}
	cut := nodeOfPod()
	testutil.Must(t, cut.Cut(t.Context()))
	testutil.Must(t, cut.AwaitUnreachable(t.Context()))
	r.finds(t, "explain node/", "db/pg-0")
	r.run(t, "echo "+r.node+" | "+r.block(t, "powered off at the BMC"))
	testutil.Must(t, cut.Reconnect(t.Context()))
	testutil.Await(t, "the report", r.says("get configmap atmostone-history -o yaml", "overlapped"))
	r.finds(t, "history --since", "twice")
	r.follow(t, "--dealt-with")
	r.follow(t, "--undo")

	off := nodeOfPod()
	testutil.Must(t, off.PowerOff(t.Context()))
	testutil.Must(t, off.AwaitUnreachable(t.Context()))
	r.follow(t, "delete pod pg-0 --force")
	r.follow(t, "kubectl taint")
	r.awaitRows(t, "db", "data,")

	r.do(t, `patch node %s -p {"metadata":{"finalizers":["example.com/gone"]}}`, r.node)
	r.do(t, "delete node %s --wait=false", r.node)
	r.follow(t, `"finalizers":null`)
	r.do(t, "wait node/%s --for=delete", r.node)
	nodeOfPod()
}

func (r *reader) fillZone(t *testing.T) {
	old := r.diskOf(t, "db", "data-pg-0")
	r.do(t, "cordon %s", r.node)
	r.do(t, "-n db delete pod pg-0")
	testutil.Await(t, "the pod to be Pending", r.says("-n db get pod pg-0 -o yaml", "Unschedulable"))
	r.finds(t, "explain pod/pg-0", "tied to zone a")
	r.follow(t, "volume=$(")
	expectWords(t, r.run(t, "PV="+old.volume+"; "+r.block(t, `explain "pv/$PV"`)), "To bind it")
	r.do(t, "uncordon %s", r.node)
	r.awaitRows(t, "db", noRows)
}

func (r *reader) destroyDisks(t *testing.T) {
	awaitGone := func(disk csiDisk) {
		testutil.Await(t, "the driver to delete "+disk.volume, func(context.Context) error {
			_, err := os.Stat(disk.folder)
			return testutil.Unless(os.IsNotExist(err), "it is still there")
		})
	}
	data, uploads := r.diskOf(t, "db", "data-pg-0"), r.diskOf(t, "db", "uploads")
	r.do(t, "-n db delete pvc data-pg-0 --wait=false%sci:deployer", asAccount)
	r.finds(t, "explain pvc/data-pg-0", "goes to the trash")
	r.do(t, "-n db scale statefulset pg --replicas=0")
	data.awaitTrashed(t)
	r.do(t, "-n db scale statefulset pg --replicas=1")
	r.awaitRows(t, "db", noRows)

	secret := r.diskOf(t, "db", "data-pg-0")
	r.do(t, "-n db scale statefulset pg --replicas=0")
	r.follow(t, "protect=false\nkubectl -n db delete pvc")
	awaitGone(secret)

	r.finds(t, "explain namespace/db", "would also delete 1 disk")
	r.follow(t, "purge namespace/db")
	awaitGone(uploads)
	awaitGone(data)
}

func (r *reader) outage(t *testing.T, disk csiDisk) {
	r.do(t, "-n db delete statefulset pg")
	testutil.Await(t, "the PVC to be deleted", r.says("-n db get pvc data-pg-0", "Terminating"))
	r.finds(t, "atmostone doctor", "does not")
	testutil.Await(t, "scan to list the PVC", func(context.Context) error {
		out, _ := r.plugin(t, "scan")
		return testutil.Unless(strings.Contains(out, "WAITS FOR ATMOSTONE"), "it says:\n%s", out)
	})
	r.follow(t, "xargs -r")
	r.run(t, r.block(t, "pvc data-pg-0 atmostone.io/protect=false"))
	r.do(t, "-n db wait pvc/data-pg-0 --for=delete --timeout=3m")
	r.do(t, "wait pv/%s --for=jsonpath={.status.phase}=Released --timeout=3m", disk.volume)
	_, err := os.Stat(disk.folder + "/data/row")
	testutil.Must(t, err)
	r.follow(t, "delete validatingwebhookconfiguration")
	r.do(t, "delete namespace db")
}

//go:build e2e

package kubelets

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/dev/manual"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// The steps share one database, in this order. Each starts and ends with it healthy, and also runs alone.
var postgresSteps = []struct {
	name string
	run  func(*testing.T, *database)
}{
	{"a switchover", switchover},
	{"hibernation", hibernation},
	{"a fence on a Ready node", fenceOnAReadyNode},
	{"a fence that never arrives", fenceThatNeverArrives},
	{"the primary's node is lost", lostPrimary},
	{"the Cluster is deleted, and restored", deleteAndRestore},
	{"a scale-down", scaleDown}, // It leaves one instance.
}

func TestCloudNativePG(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	db.expectNoDenial(t)
	for _, step := range postgresSteps {
		passed := t.Run(step.name, func(t *testing.T) {
			defer db.expectNoDenial(t)
			step.run(t, db)
			db.writeRow(t)
		})
		if !passed {
			t.FailNow() // The next would start from an unknown state.
		}
	}
}

// This is what `kubectl cnpg promote` writes.
func switchover(t *testing.T, db *database) {
	next := db.replica(t)
	status := fmt.Sprintf(`{"status": {"phase": "Switchover in progress", "targetPrimary": %q, "targetPrimaryTimestamp": %q}}`,
		next, time.Now().Format(metav1.RFC3339Micro))
	_, err := db.Kubectl(t.Context(), "-n", "db", "patch", "cluster", "pg", "--subresource=status", "--type=merge", "--patch", status)
	testutil.Must(t, err)
	db.await(t, "{.status.currentPrimary}", next)
	db.awaitHealthy(t, 2)
}

func hibernation(t *testing.T, db *database) {
	db.do(t, "-n db annotate cluster pg cnpg.io/hibernation=on")
	db.do(t, "-n db wait cluster/pg --for=condition=cnpg.io/hibernation --timeout=3m")
	if pods := db.do(t, "-n db get pods -l cnpg.io/podRole=instance -o name"); pods != "" {
		t.Errorf("the Cluster hibernates, and still has %s", pods)
	}
	db.do(t, "-n db annotate cluster pg cnpg.io/hibernation-")
	db.expectRows(t)
	db.awaitHealthy(t, 2)
}

// The next two follow docs/runbooks/lost-node.md.
func fenceOnAReadyNode(t *testing.T, db *database) {
	primary := db.pod(t, db.primary(t))
	db.refusal(t, "-n db annotate cluster pg cnpg.io/fencedInstances=[%s]", primary.Name)
	expectWords(t, db.fence(t, primary), "No failover follows")

	t.Log("Postgres stops while its pod still reads Ready")
	testutil.Await(t, "Postgres to stop", func(context.Context) error { return testutil.Unless(!db.serves(t, primary), "it serves") })
	t.Log(db.refusal(t, "-n db delete pod %s --force --dry-run=server", primary.Name))

	db.do(t, "-n db wait pod/%s --for=condition=Ready=false --timeout=3m", primary.Name)
	expectWords(t, db.do(t, "-n db delete pod %s --force --wait=false", primary.Name), "Admitted, since the instance is fenced")

	t.Log("its replacement is fenced too, and is still the primary")
	testutil.Await(t, "the replacement to learn of the fence", func(ctx context.Context) error {
		uid, _ := db.Kubectl(ctx, "-n", "db", "get", "pod", primary.Name, "--output=jsonpath={.metadata.uid}")
		logs, _ := db.Kubectl(ctx, "-n", "db", "logs", primary.Name, "--container=postgres")
		return testutil.Unless(uid != string(primary.UID) && strings.Contains(logs, "Instance is fenced"), "pod %s has logged:\n%s", uid, logs)
	})
	if got := db.primary(t); got != primary.Name {
		t.Errorf("%s has taken over from the fenced %s", got, primary.Name)
	}

	fenceAndLift, err := manual.LostNode.Block("sh", "A fenced Postgres instance")
	testutil.Must(t, err)
	_, err = db.script(t, t.TempDir(), strings.ReplaceAll(fenceAndLift, "pg-1", primary.Name))
	testutil.Must(t, err)
	db.awaitHealthy(t, 2)
}

func fenceThatNeverArrives(t *testing.T, db *database) {
	replica := db.pod(t, db.replica(t))
	node := db.nodeOf(replica)
	testutil.Must(t, node.Cut(t.Context()))
	testutil.Must(t, node.AwaitUnreachable(t.Context()))
	expectWords(t, db.fence(t, replica), "may never see the fence")

	db.do(t, "-n db wait pod/%s --for=condition=Ready=false --timeout=3m", replica.Name)
	expectWords(t, db.refusal(t, "-n db delete pod %s --force", replica.Name), "may never have seen that")
	if !db.serves(t, replica) {
		t.Errorf("%s has stopped, although it cannot have heard of the fence", replica.Name)
	}

	testutil.Must(t, node.PowerOff(t.Context()))
	db.releaseNodeOf(t, replica)
	db.do(t, "-n db annotate cluster pg cnpg.io/fencedInstances-")
	db.awaitHealthy(t, 2)
}

// This follows docs/runbooks/lost-node.md.
func lostPrimary(t *testing.T, db *database) {
	primary, next := db.pod(t, db.primary(t)), db.replica(t)
	node := db.nodeOf(primary)
	testutil.Must(t, node.PowerOff(t.Context()))
	testutil.Must(t, node.AwaitUnreachable(t.Context()))
	db.await(t, "{.status.currentPrimary}", next)
	db.refusal(t, "-n db delete pod %s --force", primary.Name)
	db.releaseNodeOf(t, primary)
	db.awaitHealthy(t, 2)
}

func scaleDown(t *testing.T, db *database) {
	volume := db.do(t, "-n db get persistentvolumeclaim %s -o jsonpath={.spec.volumeName}", db.replica(t))
	db.do(t, "-n db scale cluster/pg --replicas=1")
	db.awaitTrashed(t, volume, db.disk(volume)+"/pgdata/PG_VERSION")
	db.awaitHealthy(t, 1)
}

func deleteAndRestore(t *testing.T, db *database) {
	primary, dir := db.primary(t), t.TempDir()
	denial := db.refusal(t, "-n db delete cluster pg")
	expectWords(t, denial, "protected disk")
	db.expectRows(t)

	_, acknowledge, _ := strings.Cut(denial, "Or accept the loss, and then repeat the delete:")
	acknowledge, _, _ = strings.Cut(acknowledge, "\nIf such")
	_, err := db.script(t, dir, acknowledge+"\nkubectl -n db delete cluster pg")
	testutil.Must(t, err)
	for _, volume := range []string{"disk-a", "disk-b"} {
		db.awaitTrashed(t, volume, db.disk(volume)+"/pgdata/PG_VERSION")
	}

	testutil.Must(t, os.WriteFile(filepath.Join(dir, "cluster.yaml"), []byte(db.manifest), 0o600))
	out, err := db.script(t, dir, runbook(t, "After the delete of a CloudNativePG Cluster"))
	testutil.Must(t, err)
	t.Log(out)
	db.awaitHealthy(t, 2)
	db.expectRows(t)
	if got := db.primary(t); got != primary {
		t.Errorf("the primary is %s, and was %s", got, primary)
	}
}

func (db *database) fence(t *testing.T, pod *corev1.Pod) (output string) {
	t.Helper()
	return db.do(t, "-n db annotate cluster pg --overwrite cnpg.io/fencedInstances=[%q]", pod.Name)
}

// releaseNodeOf moves an instance off a node that is off, and then brings the node back.
func (db *database) releaseNodeOf(t *testing.T, old *corev1.Pod) {
	t.Helper()
	node := db.nodeOf(old)
	out, err := db.release(t, node)
	testutil.Must(t, err)
	t.Log(out)
	if now := db.pod(t, old.Name); now.Spec.NodeName == node.Name {
		t.Errorf("release returned while %s was on %s", old.Name, node.Name)
	}
	testutil.Must(t, node.PowerOn(t.Context()))
	db.mustPlugin(t, "release node/"+node.Name+" --undo")
}

func expectWords(t *testing.T, output, words string) {
	t.Helper()
	if !strings.Contains(output, words) {
		t.Errorf("want %q in:\n%s", words, output)
	}
}

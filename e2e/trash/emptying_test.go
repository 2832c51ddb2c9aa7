//go:build e2e

package trash

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
)

const keptFor = 10 * time.Second

func TestWhatLeavesTheTrashAndWhatNeverEnters(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.install(t)
	config := fmt.Sprintf("disks: {trash: {min: %s, max: %[1]s}, disposable: {namespaces: [preview-*]}}", keptFor)
	first := c.startReplica(t, config, "--sweep-interval=200ms")
	_, port, err := net.SplitHostPort(first.Address)
	testutil.Must(t, err)
	second := c.startReplica(t, config, "--sweep-interval=200ms", "--service-port="+port)
	c.apply(t, namespaceNamed("db"), namespaceNamed("preview-1"),
		`{apiVersion: v1, kind: Namespace, metadata: {name: ci, labels: {atmostone.io/protect: "false"}}}`)

	const disposable = `labels: {atmostone.io/protect: "false"}`
	t.Run("disposable disks go at once", func(t *testing.T) {
		pod, err := c.Kubectl(t.Context(), "-n", "db", "run", "job", "--image=job", "-o", "jsonpath={.metadata.uid}")
		testutil.Must(t, err)
		for _, d := range []*disk{
			c.newDisk(t, "db", "labelled", disposable), c.newDisk(t, "ci", "data", ""), c.newDisk(t, "preview-1", "data", ""),
			c.newDisk(t, "db", "job-tmp", "ownerReferences: [{apiVersion: v1, kind: Pod, name: job, controller: true, uid: "+pod+"}]"),
		} {
			d.delete(t)
			testutil.Must(t, d.awaitDestroyed(t.Context()))
			if n := c.logged("trashed", d); n > 0 {
				t.Errorf("%s/%s went through the trash", d.namespace, d.claim)
			}
		}
	})

	t.Run("two replicas purge each disk once, and on time", func(t *testing.T) {
		precious, shared, kept := c.newDisk(t, "db", "protected", protected), c.newDisk(t, "db", "shared", ""), c.newDisk(t, "db", "kept", "")
		c.apply(t, fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: nested},
  spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Mi}, hostPath: {path: %s/inside}}}`, filepath.Dir(shared.file)))
		var ordinary []*disk
		for i := range 20 {
			ordinary = append(ordinary, c.newDisk(t, "db", fmt.Sprint("data-", i), ""))
		}
		for _, d := range []*disk{precious, shared, kept} {
			d.delete(t)
			testutil.Must(t, d.awaitClaim(t.Context(), gone))
		}
		_, err := c.Kubectl(t.Context(), "label", "pv", kept.volume, "atmostone.io/trash-")
		testutil.Must(t, err)

		deleted := time.Now().Truncate(time.Second)
		for _, d := range ordinary {
			d.delete(t)
		}
		for _, d := range ordinary {
			testutil.Must(t, d.awaitDestroyed(t.Context()))
			if since := time.Since(deleted); since < keptFor {
				t.Errorf("%s was destroyed after %s", d.claim, since)
			}
		}
		for _, replica := range []*guard.Guard{first, second} {
			testutil.Await(t, "each replica to count the protected disk alone", func(ctx context.Context) error {
				metrics, err := replica.Metrics(ctx)
				volumes, bytes := metrics.Sum("atmostone_trash_volumes", nil), metrics.Sum("atmostone_trash_bytes", nil)
				return testutil.Unless(volumes == 1 && bytes == 1<<20, "it has %v volumes and %v bytes (%v)", volumes, bytes, err)
			})
		}
		for _, d := range ordinary {
			if in, out := c.logged("trashed", d), c.logged("purged", d); in != 1 || out != 1 {
				t.Errorf("%s has %d lines for entering the trash, and %d for its purge", d.claim, in, out)
			}
		}
		for _, d := range []*disk{precious, shared, kept} {
			if _, err := os.Stat(d.file); err != nil {
				t.Errorf("%s: %v", d.claim, err)
			}
		}
		if n := c.logged("kept", shared); n != 1 {
			t.Errorf("the shared disk was reported %d times", n)
		}
	})

	t.Run("with the guard down, the label is the way out", func(t *testing.T) {
		labelled, waiting := c.newDisk(t, "db", "cache", disposable), c.newDisk(t, "db", "waiting", "")
		first.Kill()
		second.Kill()
		before := c.heldBack(t)
		waiting.delete(t)
		labelled.delete(t)
		testutil.Must(t, labelled.awaitDestroyed(t.Context()))
		testutil.Await(t, "the other to be held back", func(context.Context) error { return testutil.Unless(c.heldBack(t) > before, "it was not") })
		_, err := c.sh(t.Context(), `kubectl patch pv $PV -p 'spec: {persistentVolumeReclaimPolicy: Retain}'
kubectl -n db label pvc waiting atmostone.io/protect=false`, "PV="+waiting.volume)
		testutil.Must(t, err)
		if volume, err := waiting.awaitReleased(t.Context()); err != nil || volume == nil {
			t.Errorf("its volume is %v (%v)", volume, err)
		}
	})
}

// newDisk takes further fields of the claim's metadata.
func (c *cluster) newDisk(t *testing.T, namespace, name, metadata string) *disk {
	t.Helper()
	c.apply(t, fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %s, name: %s, %s},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`, namespace, name, metadata))
	d := &disk{cluster: c, namespace: namespace, claim: name}
	testutil.Must(t, d.fill(t.Context()))
	return d
}

// delete is an operator's, whom no rule refuses.
func (d *disk) delete(t *testing.T) {
	t.Helper()
	operator := kubernetes.NewForConfigOrDie(d.As("system:serviceaccount:tools:operator", "system:masters"))
	testutil.Must(t, operator.CoreV1().PersistentVolumeClaims(d.namespace).Delete(t.Context(), d.claim, metav1.DeleteOptions{}))
}

// logged counts the lines of all replicas that tell of this move, with the disk's volume and handle.
func (c *cluster) logged(action string, d *disk) (lines int) {
	for _, replica := range c.replicas {
		lines += strings.Count(replica.Logs(), fmt.Sprintf(`"action":%q,"volume":%q,"handle":%q`, action, d.volume, filepath.Dir(d.file)))
	}
	return lines
}

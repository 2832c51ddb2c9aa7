//go:build e2e

package kubelets

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/jsonpath"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/e2e/internal/rig"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// database is the CloudNativePG Cluster db/pg, in a protected namespace, with the guard beside it.
type database struct {
	cluster
	guard    *guard.Guard
	manifest string
	// rows is how many have been written.
	rows int
}

const (
	databaseManifest = `apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {namespace: db, name: pg}
spec:
  instances: 2
  imageName: %s
  storage: {size: 1Gi}
  affinity: {podAntiAffinityType: required}
  postgresql: {parameters: {shared_buffers: 16MB, jit: "off"}}
`
	// Every node can reach a disk, as with network storage.
	diskManifest = `apiVersion: v1
kind: PersistentVolume
metadata: {name: %s}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  persistentVolumeReclaimPolicy: Delete
  hostPath: {path: %q}
`
)

var clusterResource = schema.GroupVersionResource{Group: "postgresql.cnpg.io", Version: "v1", Resource: "clusters"}

// newDatabase returns once both instances run, each on a node of its own, and hold one row.
func newDatabase(t *testing.T) *database {
	t.Helper()
	c := startCluster(t, rig.Options{Nodes: 4}) // This is the longest test, so it waits for no slot.
	db := &database{cluster: c, guard: c.startGuard(t)}
	c.serveDNS(t, "db")
	db.manifest = fmt.Sprintf(databaseManifest, c.loadPostgresImage(t))
	// The operator has a node to itself, which comes to no harm. That leaves one for each instance and one to spare.
	c.do(t, "cordon %s", c.Nodes[0].Name)
	c.installCloudNativePG(t, c.Nodes[0])
	c.do(t, "create namespace db")
	c.do(t, "label namespace db atmostone.io/protect=true")
	for _, volume := range []string{"disk-a", "disk-b"} {
		testutil.Must(t, os.MkdirAll(db.disk(volume), 0o755))
		testutil.Must(t, os.Chown(db.disk(volume), 26, 26))
		_, err := c.Apply(t.Context(), fmt.Sprintf(diskManifest, volume, db.disk(volume)))
		testutil.Must(t, err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := c.Kubectl(context.Background(), "logs", "-n", "db", "-l", "cnpg.io/cluster", "--prefix", "--tail=20", "--ignore-errors")
			t.Logf("the instances' logs:\n%s", logs)
		}
	})

	testutil.Await(t, "the operator's webhook to admit the Cluster", func(ctx context.Context) error {
		_, err := c.Apply(ctx, db.manifest)
		return err
	})
	db.await(t, "{.status.readyInstances}", "1")
	db.awaitHealthy(t, 2)
	_, err := db.sql(t.Context(), db.primary(t), "CREATE TABLE kept (n int)")
	testutil.Must(t, err)
	db.writeRow(t)
	return db
}

// disk is the folder behind a volume. The controller manager deletes only a path that holds "/tmp/".
func (db *database) disk(volume string) string { return filepath.Join(db.Volume, "tmp", volume) }

// await waits until a JSONPath template gives this text for the Cluster.
func (db *database) await(t *testing.T, template, want string) {
	t.Helper()
	path := jsonpath.New("").AllowMissingKeys(true)
	testutil.Must(t, path.Parse(template))
	clusters := dynamic.NewForConfigOrDie(db.Config).Resource(clusterResource).Namespace("db")
	testutil.Await(t, fmt.Sprintf("%s to be %q", template, want), func(ctx context.Context) error {
		pg, err := clusters.Get(ctx, "pg", metav1.GetOptions{})
		if err != nil {
			return err
		}
		var got strings.Builder
		err = path.Execute(&got, pg.Object)
		return testutil.Unless(err == nil && got.String() == want, "it is %q (%v)", &got, err)
	})
}

func (db *database) awaitHealthy(t *testing.T, instances int) {
	t.Helper()
	db.await(t, "{.status.readyInstances} of {.status.instances}: {.status.phase}", fmt.Sprintf("%[1]d of %[1]d: Cluster in healthy state", instances))
}

func (db *database) primary(t *testing.T) string {
	t.Helper()
	return db.do(t, "-n db get cluster pg -o jsonpath={.status.currentPrimary}")
}

func (db *database) replica(t *testing.T) string {
	t.Helper()
	if db.primary(t) == "pg-1" {
		return "pg-2"
	}
	return "pg-1"
}

func (db *database) pod(t *testing.T, instance string) *corev1.Pod {
	t.Helper()
	pod, err := db.Client.CoreV1().Pods("db").Get(t.Context(), instance, metav1.GetOptions{})
	testutil.Must(t, err)
	return pod
}

func (db *database) nodeOf(pod *corev1.Pod) *rig.Node {
	return db.Nodes[slices.IndexFunc(db.Nodes, func(n *rig.Node) bool { return n.Name == pod.Spec.NodeName })]
}

// serves asks from the pod's own node whether Postgres takes connections, whatever the API server believes.
func (db *database) serves(t *testing.T, pod *corev1.Pod) bool {
	t.Helper()
	return db.nodeOf(pod).Run(t.Context(), postgresHome(t)+"/bin/pg_isready", "--timeout=30", "--host", pod.Status.PodIP) == nil
}

func (db *database) sql(ctx context.Context, instance, query string) (string, error) {
	out, err := db.Kubectl(ctx, "-n", "db", "exec", instance, "--container=postgres", "--", "psql", "--tuples-only", "--command", query)
	return strings.TrimSpace(out), err
}

// writeRow shows that the primary takes writes, and that nothing has been lost.
func (db *database) writeRow(t *testing.T) {
	t.Helper()
	db.rows++
	_, err := db.sql(t.Context(), db.primary(t), fmt.Sprintf("INSERT INTO kept VALUES (%d)", db.rows))
	testutil.Must(t, err)
	db.expectRows(t)
}

// expectRows waits until every instance holds every row that has been written.
func (db *database) expectRows(t *testing.T) {
	t.Helper()
	instances := strings.Fields(db.do(t, "-n db get cluster pg -o jsonpath={.status.instanceNames[*]}"))
	if len(instances) == 0 {
		t.Fatal("the Cluster has no instances")
	}
	for _, instance := range instances {
		testutil.Await(t, fmt.Sprintf("%s to hold %d rows", instance, db.rows), func(ctx context.Context) error {
			got, err := db.sql(ctx, instance, "SELECT count(*) FROM kept")
			return testutil.Unless(got == fmt.Sprint(db.rows), "it holds %q (%v)", got, err)
		})
	}
}

// expectNoDenial fails if the guard has refused anyone but the test's own user.
func (db *database) expectNoDenial(t *testing.T) {
	t.Helper()
	for _, d := range denialsIn(t, db.guard, "db") {
		if d.User != "admin" {
			t.Errorf("the guard refused %s: %s", d.User, d.Summary)
		}
	}
}

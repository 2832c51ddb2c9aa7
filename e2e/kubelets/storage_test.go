//go:build e2e

package kubelets

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	appsv1 "k8s.io/api/apps/v1"

	"atmostone.io/atmostone/e2e/internal/rig"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// newStorageCluster has the controller manager's own provisioner, which makes and deletes a folder for each claim.
func newStorageCluster(t *testing.T) cluster {
	t.Helper()
	c := newCluster(t, rig.Options{Nodes: 2, ControllerManagerFlags: []string{"--enable-hostpath-provisioner"}})
	_, err := c.Apply(t.Context(), `---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: kubernetes.io/host-path,
  metadata: {name: folders, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`)
	testutil.Must(t, err)
	t.Cleanup(func() {
		folders, err := c.Kubectl(context.Background(), "get", "pv", "-o", "jsonpath={.items[*].spec.hostPath.path}")
		testutil.Must(t, err)
		for folder := range strings.FieldsSeq(folders) {
			testutil.Must(t, os.RemoveAll(folder))
		}
	})
	return c
}

// disk is a set with one of its claims, and the folder behind that.
type disk struct {
	*set
	claim, volume, folder, chart string
}

func (c cluster) newDisk(namespace string, tweak func(*appsv1.StatefulSet)) *disk {
	return &disk{set: &set{namespace: namespace, home: c.Nodes[0], tweak: func(s *appsv1.StatefulSet) {
		if withClaim(s); tweak != nil {
			tweak(s)
		}
	}}}
}

func whenDeleted(s *appsv1.StatefulSet) {
	s.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Delete"}
}

func whenScaled(s *appsv1.StatefulSet) {
	s.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenScaled: "Delete"}
}

func (c cluster) deployDisks(t *testing.T, disks ...*disk) {
	t.Helper()
	var sets []*set
	for _, d := range disks {
		sets = append(sets, d.set)
	}
	c.deploy(t, sets...)
	for _, d := range disks {
		*d = *d.other(t, "data-db-0")
		manifest := d.manifest()
		manifest.APIVersion, manifest.Kind = "apps/v1", "StatefulSet"
		d.tweak(manifest)
		text, err := json.Marshal(manifest)
		testutil.Must(t, err)
		d.chart = t.TempDir()
		testutil.Must(t, os.CopyFS(d.chart, fstest.MapFS{
			"Chart.yaml": {Data: []byte("{apiVersion: v2, name: db, version: 1.0.0}")}, "templates/set.json": {Data: text},
		}))
	}
}

// other returns the disk of a bound claim in the same namespace, with a row on it.
func (d *disk) other(t *testing.T, claim string) *disk {
	t.Helper()
	volume := d.do(t, "-n %s get pvc %s -o jsonpath={.spec.volumeName}", d.namespace, claim)
	other := &disk{set: d.set, claim: claim, volume: volume, folder: d.do(t, "get pv %s -o jsonpath={.spec.hostPath.path}", volume)}
	testutil.Must(t, os.WriteFile(other.folder+"/row", []byte(volume), 0o644))
	return other
}

func (d *disk) protect(t *testing.T) {
	t.Helper()
	d.do(t, "label namespace %s atmostone.io/protect=true", d.namespace)
}

// sh runs a script in which $NS is the namespace, and $CHART a chart of the set.
func (d *disk) sh(t *testing.T, script string) (string, error) {
	t.Helper()
	helm, err := programs.Path(t.Context(), programs.Helm)
	testutil.Must(t, err)
	cmd := d.Command(t.Context(), "sh", "-c", script)
	cmd.Env = append(cmd.Env, "NS="+d.namespace, "CHART="+d.chart, "HELM="+helm)
	return process.Output(cmd)
}

func (d *disk) mustSh(t *testing.T, script string) {
	t.Helper()
	_, err := d.sh(t, script)
	testutil.Must(t, err)
}

func (d *disk) awaitDestroyed(t *testing.T) {
	t.Helper()
	testutil.Await(t, "the disk of "+d.namespace+"/"+d.claim+" to be destroyed", func(context.Context) error {
		_, err := os.Stat(d.folder + "/row")
		return testutil.Unless(errors.Is(err, fs.ErrNotExist), "its row is still there")
	})
}

func (d *disk) awaitTrashed(t *testing.T) {
	t.Helper()
	d.cluster.awaitTrashed(t, d.volume, d.folder+"/row")
}

// awaitTrashed waits until the volume is Released and marked, and checks that a file of its disk is still there.
func (c cluster) awaitTrashed(t *testing.T, volume, file string) {
	t.Helper()
	c.do(t, "wait pv/%s --for=jsonpath={.status.phase}=Released --timeout=3m", volume)
	marks := c.do(t, `get pv %s -o jsonpath={.spec.persistentVolumeReclaimPolicy},{.metadata.labels.atmostone\.io/trash}`, volume)
	if _, err := os.Stat(file); err != nil || marks != "Retain,true" {
		t.Errorf("pv %s has the policy and label %s, and its file: %v", volume, marks, err)
	}
}

func (d *disk) expectKept(t *testing.T) {
	t.Helper()
	state, _ := d.sh(t, "kubectl -n $NS get pvc "+d.claim+" -o jsonpath={.status.phase}{.metadata.deletionTimestamp}")
	if _, err := os.Stat(d.folder + "/row"); err != nil || state != "Bound" {
		t.Errorf("%s/%s is %s, and its row: %v", d.namespace, d.claim, state, err)
	}
}

// defineOwners stands in for two operators.
func (c cluster) defineOwners(t *testing.T) {
	t.Helper()
	for kind, group := range map[string]string{"Cluster": "postgresql.cnpg.io", "Kafka": "kafka.strimzi.io"} {
		_, err := c.Apply(t.Context(), fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s},
  spec: {group: %[2]s, scope: Namespaced, names: {kind: %[3]s, plural: %[1]s},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, strings.ToLower(kind)+"s", group, kind))
		testutil.Must(t, err)
	}
}

// awaitCollector returns once the garbage collector knows a new kind, which takes it up to 30 s.
func (d *disk) awaitCollector(t *testing.T, group, kind string) {
	t.Helper()
	d.mustSh(t, fmt.Sprintf(`kubectl -n $NS create configmap orphan && kubectl -n $NS patch configmap orphan \
  -p "metadata: {ownerReferences: [{apiVersion: %s/v1, kind: %s, name: gone, uid: gone}]}" &&
  kubectl -n $NS wait configmap/orphan --for=delete --timeout=3m`, group, kind))
}

// ownedBy is the script that gives the set and its claim to a new custom resource.
func ownedBy(group, kind string) string {
	return fmt.Sprintf(`uid=$(echo '{"apiVersion": "%[1]s/v1", "kind": "%[2]s", "metadata": {"name": "db"}}' | kubectl -n $NS create -f - -o jsonpath={.metadata.uid}) &&
kubectl -n $NS patch statefulset/db pvc/data-db-0 -p "metadata: {ownerReferences: [{apiVersion: %[1]s/v1, kind: %[2]s, name: db, uid: $uid}]}"`, group, kind)
}

const scratchPod = `apiVersion: v1
kind: Pod
metadata: {namespace: rolled, name: scratch}
spec:
  containers: [{name: scratch, image: ` + rig.Box + `, volumeMounts: [{name: tmp, mountPath: /scratch}]}]
  volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}}}]
`

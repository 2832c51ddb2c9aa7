//go:build e2e

package kubelets

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/testutil"
)

const driverManifest = `---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: folders.example.com}, spec: {attachRequired: true}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: folders.example.com, volumeBindingMode: WaitForFirstConsumer,
  metadata: {name: zonal, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`

// installDriver runs hack/csi-flux/csi-folders, with the real provisioner and attacher under their own rights.
// It takes each node's zone.
func (c cluster) installDriver(t *testing.T, zones ...string) {
	t.Helper()
	_, err := c.Apply(t.Context(), driverManifest)
	testutil.Must(t, err)
	disks, socket := "--disks="+c.Volume, filepath.Join(c.Dir, "csi.sock")
	c.serve(t, programs.CSIDriver, controlplane.Identity{}, disks, "--socket="+socket)
	for sidecar, module := range map[programs.Program]string{
		programs.CSIProvisioner: "github.com/kubernetes-csi/external-provisioner/v6",
		programs.CSIAttacher:    "github.com/kubernetes-csi/external-attacher/v4",
	} {
		source, err := programs.Source(t.Context(), sidecar, module)
		testutil.Must(t, err)
		c.do(t, "apply -f %s/deploy/kubernetes/rbac.yaml", source)
		account, err := c.ServiceAccount(t.Context(), "default", string(sidecar))
		testutil.Must(t, err)
		c.serve(t, sidecar, account, "--kubeconfig="+account.Kubeconfig, "--csi-address="+socket,
			"--kube-api-qps=50", "--kube-api-burst=100")
	}
	driver, err := programs.Path(t.Context(), programs.CSIDriver)
	testutil.Must(t, err)
	for i, node := range c.Nodes {
		testutil.Must(t, node.Serve(driver, disks, "--socket=/var/lib/kubelet/plugins_registry/folders.sock", "--node="+node.Name, "--zone="+zones[i]))
	}
	c.do(t, "wait csinodes --all --for=jsonpath={.spec.drivers[0].name}=folders.example.com --timeout=3m")
}

// serve runs a program beside the API server, under an account. A test that fails shows the end of its log.
func (c cluster) serve(t *testing.T, program programs.Program, account controlplane.Identity, args ...string) {
	t.Helper()
	path, err := programs.Path(t.Context(), program)
	testutil.Must(t, err)
	cmd := c.Command(context.WithoutCancel(t.Context()), path, args...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+account.Kubeconfig)
	running, err := process.Start(cmd, filepath.Join(c.Dir, string(program)+".log"))
	testutil.Must(t, err)
	t.Cleanup(func() {
		running.Kill()
		if log := running.Logs(); t.Failed() {
			t.Logf("%s:\n%s", program, log[max(0, len(log)-8000):])
		}
	})
}

// csiDisk is what the driver keeps for a volume.
type csiDisk struct {
	cluster
	volume, folder string
}

func (c cluster) diskOf(t *testing.T, namespace, claim string) csiDisk {
	t.Helper()
	volume := c.do(t, "-n %s get pvc %s -o jsonpath={.spec.volumeName}", namespace, claim)
	return csiDisk{c, volume, filepath.Join(c.Volume, c.do(t, "get pv %s -o jsonpath={.spec.csi.volumeHandle}", volume))}
}

// attachedTo is the driver's own word, whatever the API server believes.
func (d csiDisk) attachedTo() string {
	node, _ := os.ReadFile(filepath.Join(d.folder, "node"))
	return string(node)
}

func (d csiDisk) awaitTrashed(t *testing.T) {
	t.Helper()
	testutil.Await(t, "pv "+d.volume+" to be detached", func(context.Context) error {
		return testutil.Unless(d.attachedTo() == "", "it is attached to %s", d.attachedTo())
	})
	d.cluster.awaitTrashed(t, d.volume, filepath.Join(d.folder, "data"))
}

// app is the set pg, with the claims data-pg-0 and uploads. Its manifest has the second, and a Secret.
const app = `apiVersion: v1
kind: Secret
metadata: {namespace: %[1]s, name: pg}
stringData: {password: secret}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {namespace: %[1]s, name: uploads}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {namespace: %[1]s, name: pg}
spec:
  selector: {matchLabels: {app: pg}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]
  template:
    metadata: {labels: {app: pg}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: pg, image: localhost/box:1, volumeMounts: [{name: data, mountPath: /data}, {name: uploads, mountPath: /uploads}]}]
      volumes: [{name: uploads, persistentVolumeClaim: {claimName: uploads}}]
`

// writeRows has the app's pod write to both disks, and returns them.
func (c cluster) writeRows(t *testing.T, namespace string) []csiDisk {
	t.Helper()
	testutil.Await(t, namespace+"/pg-0 to write", func(ctx context.Context) error {
		_, err := c.Kubectl(ctx, "-n", namespace, "exec", "pg-0", "--", "sh", "-c", "echo data >/data/row && echo uploads >/uploads/row")
		return err
	})
	return []csiDisk{c.diskOf(t, namespace, "data-pg-0"), c.diskOf(t, namespace, "uploads")}
}

const oldRows, noRows = "data,uploads", ","

// awaitRows waits until the app's pod reads these from its disks.
func (c cluster) awaitRows(t *testing.T, namespace, want string) {
	t.Helper()
	const read = `exec 2>&-; read data </data/row; read uploads </uploads/row; echo -n "$data,$uploads"`
	testutil.Await(t, fmt.Sprintf("%s/pg-0 to read %q", namespace, want), func(ctx context.Context) error {
		got, err := c.Kubectl(ctx, "-n", namespace, "exec", "pg-0", "--", "sh", "-c", read)
		return testutil.Unless(got == want, "it reads %q (%v)", got, err)
	})
}

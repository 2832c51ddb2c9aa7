//go:build e2e

package trash

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/chart"
	"atmostone.io/atmostone/internal/dev/poll"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// cluster has no nodes. The controller manager's own provisioner makes and deletes a folder for each claim.
type cluster struct {
	*controlplane.ControlPlane
	server, plugin, helm string
	// replicas has every one that was started, the latest last.
	replicas []*guard.Guard
}

func newCluster(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{ControlPlane: controlplane.ForTest(t, controlplane.Options{
		Controllers: []string{
			"statefulset", "garbagecollector", "namespace", "persistentvolume-binder", "pv-protection", "pvc-protection",
		},
		ControllerManagerFlags: []string{"--enable-hostpath-provisioner", "--pvclaimbinder-sync-period=2s"},
	})}
	var err error
	c.server, err = guard.Build(t.Context(), guard.Server)
	testutil.Must(t, err)
	c.plugin, err = guard.Build(t.Context(), guard.Plugin)
	testutil.Must(t, err)
	c.helm, err = programs.Path(t.Context(), programs.Helm)
	testutil.Must(t, err)
	c.apply(t, `{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: kubernetes.io/host-path,
  metadata: {name: folders, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`)
	t.Cleanup(func() {
		folders, err := c.Kubectl(context.Background(), "get", "pv", "-o", "jsonpath={.items[*].spec.hostPath.path}")
		testutil.Must(t, err)
		for folder := range strings.FieldsSeq(folders) {
			testutil.Must(t, os.RemoveAll(folder))
		}
		for _, replica := range c.replicas {
			replica.Kill()
		}
	})
	return c
}

func (c *cluster) apply(t *testing.T, documents ...string) {
	t.Helper()
	_, err := c.Apply(t.Context(), "---\n"+strings.Join(documents, "\n---\n"), "--validate=false")
	testutil.Must(t, err)
}

// install applies the chart with no values.
func (c *cluster) install(t *testing.T) {
	t.Helper()
	rendered, err := chart.Render(t.Context(), "atmostone", "")
	testutil.Must(t, err)
	c.apply(t, namespaceNamed("atmostone"))
	testutil.Must(t, guard.ApplyChart(t.Context(), c.ControlPlane, rendered))
}

// startReplica runs one under the chart's service account, until the cluster's test ends.
func (c *cluster) startReplica(t *testing.T, config string, args ...string) *guard.Guard {
	t.Helper()
	account, err := c.ServiceAccount(t.Context(), "atmostone", "atmostone")
	testutil.Must(t, err)
	replica, err := guard.StartReplica(context.WithoutCancel(t.Context()), c.ControlPlane, c.server, config, append(args, "--kubeconfig="+account.Kubeconfig)...)
	testutil.Must(t, err)
	c.replicas = append(c.replicas, replica)
	return replica
}

func (c *cluster) latest() *guard.Guard { return c.replicas[len(c.replicas)-1] }

// sh runs a script as the administrator. Since no kubelet runs, kubectl logs reads the replicas' files.
func (c *cluster) sh(ctx context.Context, script string, env ...string) (string, error) {
	const logs = `kubectl() { if [ "$1" = logs ]; then cat "$CLUSTER"/replica-*/atmostone.log; else command kubectl "$@"; fi; }` + "\n"
	ctx, cancel := context.WithTimeout(ctx, poll.Patience)
	defer cancel()
	// Dozens of scripts run at once. At a low priority they starve no server, and with one thread kubectl starts faster.
	cmd := c.Command(ctx, "nice", "sh", "-ec", `PATH="$PATH:$TOOLS"; `+logs+script)
	cmd.Env = append(cmd.Env, "GOMAXPROCS=1", "CLUSTER="+c.Dir, "TOOLS="+filepath.Dir(c.plugin)+":"+filepath.Dir(c.helm))
	cmd.Env = append(cmd.Env, env...)
	cmd.WaitDelay = time.Second
	return process.Output(cmd)
}

func namespaceNamed(name string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}"
}

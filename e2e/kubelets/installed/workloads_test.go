//go:build e2e

package installed

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/e2e/internal/rig"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// target is a running member on a Ready node, which nobody may force.
var target = types.NamespacedName{Namespace: metav1.NamespaceDefault, Name: "target-0"}

// set is a StatefulSet of one pod. With no node, the scheduler places it.
type set struct {
	namespace, name, node string
	grace                 int
}

func (s set) member() types.NamespacedName {
	return types.NamespacedName{Namespace: s.namespace, Name: s.name + "-0"}
}

func (s set) manifest() string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: StatefulSet
metadata: {namespace: %[1]s, name: %[2]s}
spec:
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      nodeName: %[3]q
      terminationGracePeriodSeconds: %[4]d
      containers: [{name: box, image: %[5]s}]
`, s.namespace, s.name, s.node, s.grace, rig.Box)
}

// These are older than the guard.
var (
	targetSet      = set{target.Namespace, "target", steadyNode, 1}
	elder          = set{metav1.NamespaceDefault, "elder", steadyNode, 1}
	zeroGraceElder = set{metav1.NamespaceDefault, "zero-grace-elder", steadyNode, 0}
)

func (c *cluster) createElders(t *testing.T) {
	t.Helper()
	c.create(t, targetSet, elder, zeroGraceElder)
}

// create returns once every set's member runs.
func (c *cluster) create(t *testing.T, sets ...set) {
	t.Helper()
	for _, s := range sets {
		c.apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+s.namespace+"}}\n---"+s.manifest())
	}
	for _, s := range sets {
		c.awaitMember(t, s, "")
	}
}

// createDisk returns once a claim is Bound to a volume of the same name. Kubernetes can delete the folder that it returns.
func (c *cluster) createDisk(t *testing.T, namespace, name string) (folder string) {
	t.Helper()
	folder = filepath.Join(c.Volume, "tmp", name)
	testutil.Must(t, os.MkdirAll(folder, 0o755))
	c.apply(t, fmt.Sprintf(`
{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[2]s}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi},
  persistentVolumeReclaimPolicy: Delete, hostPath: {path: %[3]s}, claimRef: {namespace: %[1]s, name: %[2]s}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %[1]s, name: %[2]s},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: %[2]s}}`, namespace, name, folder))
	c.wait(t, "wait", "-n", namespace, "persistentvolumeclaim/"+name, "--for=jsonpath={.status.phase}=Bound")
	return folder
}

func (c *cluster) apply(t *testing.T, manifest string) {
	t.Helper()
	_, err := c.Apply(t.Context(), "---\n"+manifest)
	testutil.Must(t, err)
}

// awaitMember waits for the set to have a running pod other than the one with this UID.
func (c *cluster) awaitMember(t *testing.T, s set, not types.UID) (pod *corev1.Pod) {
	t.Helper()
	testutil.Await(t, s.member().String()+" to run", func(ctx context.Context) (err error) {
		if pod, err = c.Client.CoreV1().Pods(s.namespace).Get(ctx, s.member().Name, metav1.GetOptions{}); err != nil {
			return err
		}
		if pod.UID == not {
			return fmt.Errorf("the old pod is still there, on %s", pod.Spec.NodeName)
		}
		return running(pod)
	})
	return pod
}

func running(pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		return fmt.Errorf("%s is terminating", pod.Name)
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			return nil
		}
	}
	return fmt.Errorf("%s is %s and not ready", pod.Name, pod.Status.Phase)
}

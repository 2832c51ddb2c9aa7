package bench

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/release"
)

const (
	namespace = metav1.NamespaceDefault
	// Every cluster starts with one member, which runs on a node that is silent.
	strandedPod, silentNode = "orders-0", "silent"
	// failedOpen is the API server's count of the calls that failed, and whose requests it admitted.
	failedOpen = "apiserver_admission_webhook_fail_open_count"
	// setupWidth is how many objects are created at a time.
	setupWidth = 16
)

// cluster is a control plane with no controller to spare, so that nothing but the load works the API server.
type cluster struct {
	*controlplane.ControlPlane
	// client is the administrator's. It speaks protobuf, as controllers and kubelets do.
	client       kubernetes.Interface
	guardAccount controlplane.Identity
}

// withCluster runs use on a new cluster.
func withCluster[R any](ctx context.Context, use func(*cluster) (R, error), controllers ...string) (result R, err error) {
	plane, err := controlplane.Start(ctx, controlplane.Options{Controllers: controllers})
	if err != nil {
		return result, err
	}
	c := &cluster{ControlPlane: plane}
	if err = c.prepare(ctx); err == nil {
		result, err = use(c)
	}
	return result, errors.Join(err, plane.Stop())
}

func (c *cluster) prepare(ctx context.Context) (err error) {
	if c.client, err = protobufClient(c.Config); err != nil {
		return err
	}
	// An administrator's certificate would let the guard's reads skip RBAC and the API server's queues.
	for _, args := range [][]string{
		{"create", "serviceaccount", "guard"},
		{"create", "clusterrolebinding", "guard", "--clusterrole=cluster-admin", "--serviceaccount=" + namespace + ":guard"},
	} {
		if _, err := c.Kubectl(ctx, args...); err != nil {
			return err
		}
	}
	if c.guardAccount, err = c.ServiceAccount(ctx, namespace, "guard"); err != nil {
		return err
	}
	if err := c.createNode(ctx, newNode(silentNode, corev1.ConditionUnknown)); err != nil {
		return err
	}
	// The node controller takes the Ready condition from each pod of a silent node.
	return c.runPod(ctx, memberPod(strandedPod, silentNode), corev1.ContainersReady)
}

func protobufClient(config *rest.Config) (kubernetes.Interface, error) {
	config = rest.CopyConfig(config)
	config.ContentType, config.WarningHandler = runtime.ContentTypeProtobuf, rest.NoWarnings{}
	return kubernetes.NewForConfig(config)
}

func (c *cluster) createNode(ctx context.Context, node *corev1.Node) error {
	_, err := c.client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{FieldManager: "kubelet"})
	return err
}

func (c *cluster) createPod(ctx context.Context, pod *corev1.Pod) error {
	_, err := c.client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{FieldManager: "kube-controller-manager"})
	return err
}

func (c *cluster) runPod(ctx context.Context, pod *corev1.Pod, reached corev1.PodConditionType) error {
	if err := c.createPod(ctx, pod); err != nil {
		return err
	}
	return reportStatus(ctx, c.client, pod.Name, podStatus(corev1.PodRunning, reached))
}

// reportStatus patches, as a kubelet does.
func reportStatus(ctx context.Context, kubelet kubernetes.Interface, pod string, status corev1.PodStatus) error {
	patch, err := json.Marshal(map[string]corev1.PodStatus{"status": status})
	if err == nil {
		_, err = kubelet.CoreV1().Pods(namespace).Patch(ctx, pod, types.StrategicMergePatchType, patch,
			metav1.PatchOptions{FieldManager: "kubelet"}, "status")
	}
	return err
}

func forced() metav1.DeleteOptions { return *metav1.NewDeleteOptions(0) }

// metrics scrapes the API server.
func (c *cluster) metrics(ctx context.Context) (guard.Metrics, error) {
	return guard.APIServerMetrics(ctx, c.ControlPlane, "")
}

// chartEnv is the environment that the chart gives the guard.
func chartEnv() ([]string, error) {
	root, err := programs.Root()
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(release.ChartDir(root), "values.yaml"))
	if err != nil {
		return nil, err
	}
	var values struct{ GoMemLimit string }
	if err := yaml.Unmarshal(text, &values); err != nil {
		return nil, err
	}
	if values.GoMemLimit == "" {
		return nil, errors.New("the chart's values have no goMemLimit")
	}
	return []string{"GOMEMLIMIT=" + values.GoMemLimit}, nil
}

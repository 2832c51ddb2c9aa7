package cases

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"atmostone.io/atmostone/internal/dev/poll"
	"atmostone.io/atmostone/policy"
)

const zoneLabel = "topology.ebs.csi.aws.com/zone"

// The nodes have no address, so the witness dials nothing.
var (
	ready        = together(node(corev1.ConditionTrue), freshLease)
	notReady     = together(node(corev1.ConditionFalse), freshLease)
	unreachable  = together(node(corev1.ConditionUnknown), spentLease)
	justSilent   = together(node(corev1.ConditionTrue), spentLease)
	fenced       = together(unreachable, after(tainting(corev1.TaintNodeOutOfService)))
	outOfService = tainting(corev1.TaintNodeOutOfService)

	freshLease = lease(24 * time.Hour)
	spentLease = lease(40 * time.Second)
)

// node has no Ready condition if the status is empty.
func node(status corev1.ConditionStatus) Given {
	return after(creating("/api/v1/nodes", func(s *Scene) *corev1.Node {
		n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.Name}, Spec: corev1.NodeSpec{ProviderID: "aws:///eu-west-1a/i-0abc"}}
		if status != "" {
			since := metav1.NewTime(time.Now().Add(-3 * time.Hour))
			n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status, LastTransitionTime: since}}
		}
		return n
	}))
}

// lease was renewed three hours ago.
func lease(lasts time.Duration) Given {
	return after(creating("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases", func(s *Scene) *coordinationv1.Lease {
		return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: s.Name}, Spec: coordinationv1.LeaseSpec{
			RenewTime: ptr.To(metav1.NewMicroTime(time.Now().Add(-3 * time.Hour))), LeaseDurationSeconds: ptr.To(int32(lasts.Seconds())),
		}}
	}))
}

// slowClock is a Lease that a kubelet has just renewed, with a clock that is a day slow.
func slowClock(ctx context.Context, s *Scene) error {
	renew := fmt.Sprintf(`{"spec":{"leaseDurationSeconds":3600,"renewTime":%s}}`, marshal(metav1.NewMicroTime(time.Now().Add(-24*time.Hour))))
	return after(managedBy("kubelet", patching(leasePath, renew)))(ctx, s)
}

// ranSince has the node renew its Lease, and go silent again, after whatever came before.
func ranSince(ctx context.Context, s *Scene) error {
	time.Sleep(time.Second) // The times are whole seconds.
	return together(
		after(managedBy("kubelet", patching(leasePath, `{"spec":{"leaseDurationSeconds":1}}`))),
		after(patching(nodePath+"/status", `{"status":{"conditions":[{"type":"Ready","status":"Unknown","lastTransitionTime":`+marshal(metav1.Now())+`}]}}`)),
	)(ctx, s)
}

func tainting(key string) When {
	return patching(nodePath, fmt.Sprintf(`{"spec":{"taints":[{"key":%q,"effect":"NoSchedule"}]}}`, key))
}

// zones makes 3 nodes in zone a, 5 in b and 4 in c. The zones' names start with the scene's.
func zones(ctx context.Context, s *Scene) error {
	for i, zone := range strings.Split("aaabbbbbcccc", "") {
		n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprintf("%s-%d", s.Name, i), Labels: map[string]string{zoneLabel: s.Name + "-" + zone},
		}}
		if _, err := s.client.CoreV1().Nodes().Create(ctx, n, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

var (
	finalizeNamespace = replacing(namespacePath, namespacePath+"/finalize", func(o *unstructured.Unstructured) {
		unstructured.RemoveNestedField(o.Object, "spec", "finalizers")
	})
	namespaceTerminating = after(deleting(namespacePath, noGrace))
	namespaceGone        = together(namespaceTerminating, after(finalizeNamespace))
)

func inMode(mode string) Given {
	return after(patching(namespacePath, fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, policy.ModeLabel, mode)))
}

func holding(path, finalizer string) Given {
	return after(patching(path, fmt.Sprintf(`{"metadata":{"finalizers":[%q]}}`, finalizer)))
}

func ack(path string) Given { return ackWith(path, policy.TwoWriters.Key(), policy.AckAccepted) }

func dataLossAck(path string) Given { return ackWith(path, policy.DataLoss.Key(), policy.AckAccepted) }

func ackWith(path, key, value string) Given {
	return after(managedBy("kubectl-annotate", annotating(path, key, value)))
}

// aged backdates every write to the object by two hours.
func aged(path string) Given {
	return after(replacing(path, path, func(o *unstructured.Unstructured) {
		entries := o.GetManagedFields()
		for i := range entries {
			entries[i].Time = ptr.To(metav1.NewTime(time.Now().Add(-2 * time.Hour)))
		}
		o.SetManagedFields(entries)
		// The API server drops an update that changes nothing but those times.
		o.SetLabels(labels.Merge(o.GetLabels(), labels.Set{"aged": "true"}))
	}))
}

// postgres is a Cluster of pg-0 and pg-1, which is the primary.
func postgres(fence string) When {
	return sending(http.MethodPost, clustersPath, "application/json", fmt.Sprintf(`{
		"apiVersion": "postgresql.cnpg.io/v1", "kind": "Cluster", "metadata": {"name": "pg", "annotations": {%q: %q}},
		"status": {"instanceNames": ["pg-0", "pg-1"], "currentPrimary": "pg-1"}}`, policy.FenceAnnotation, fence))
}

// installCRDs stands in for three operators, with schemas that keep every field.
func installCRDs(ctx context.Context, admin kubernetes.Interface) error {
	for _, crd := range []struct{ group, version, plural, kind string }{
		{"postgresql.cnpg.io", "v1", "clusters", "Cluster"},
		{"apps.kruise.io", "v1beta1", "statefulsets", "StatefulSet"},
		{"longhorn.io", "v1beta2", "volumes", "Volume"},
	} {
		name := crd.plural + "." + crd.group
		manifest := fmt.Sprintf(`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": %q},
			"spec": {"group": %q, "scope": "Namespaced", "names": {"plural": %q, "kind": %q}, "versions": [{"name": %q, "served": true,
			"storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`,
			name, crd.group, crd.plural, crd.kind, crd.version)
		client := admin.CoreV1().RESTClient()
		err := client.Patch(types.ApplyPatchType).AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", name).
			Param("fieldManager", "cases").Body([]byte(manifest)).Do(ctx).Error()
		if err == nil {
			err = poll.Until(ctx, name, func(ctx context.Context) error {
				return client.Get().AbsPath("/apis", crd.group, crd.version, crd.plural).Do(ctx).Error()
			})
		}
		if err != nil {
			return fmt.Errorf("installing %s: %w", name, err)
		}
	}
	return nil
}

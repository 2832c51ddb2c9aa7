package chart

import (
	"context"
	"fmt"
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/internal/dev/chart"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestInstalled(t *testing.T) {
	cluster := controlplane.ForTest(t, controlplane.Options{Controllers: []string{
		"deployment", "replicaset", "disruption", "validatingadmissionpolicy-status-controller",
	}})
	_, err := cluster.Apply(t.Context(), "apiVersion: v1\nkind: Namespace\nmetadata: {name: "+namespace+", labels: {pod-security.kubernetes.io/enforce: restricted}}")
	testutil.Must(t, err)
	testutil.Must(t, chart.Release{Cluster: cluster, Namespace: namespace}.Upgrade(t.Context(), ""))

	t.Run("the restricted profile admits the pods", func(t *testing.T) {
		awaitPods(t, cluster, 2)
		_, err := cluster.Kubectl(t.Context(), "label", "namespace", namespace, "pod-security.kubernetes.io/warn=restricted")
		testutil.Must(t, err)
		out, err := cluster.Apply(t.Context(), render(t, everything), "--dry-run=server", "--server-side", "--field-manager=helm")
		testutil.Must(t, err)
		if strings.Contains(out, "Warning") {
			t.Errorf("with every value set:\n%s", out)
		}
	})
	t.Run("the service account has no right to spare", func(t *testing.T) { testRights(t, cluster) })
	for _, name := range []string{"atmostone", "atmostone-registration"} {
		t.Run("the admission policy "+name+" passes the type check", func(t *testing.T) {
			var check *registrationv1.TypeChecking
			testutil.Await(t, "the check", func(ctx context.Context) error {
				policy, err := cluster.Client.AdmissionregistrationV1().ValidatingAdmissionPolicies().Get(ctx, name, metav1.GetOptions{})
				testutil.Must(t, err)
				check = policy.Status.TypeChecking
				return testutil.Unless(check != nil, "the status is %+v", policy.Status)
			})
			if len(check.ExpressionWarnings) > 0 {
				t.Error(check.ExpressionWarnings)
			}
		})
	}
	t.Run("the budget holds only the last working replica", func(t *testing.T) { testBudget(t, cluster) })
}

func awaitPods(t *testing.T, cluster *controlplane.ControlPlane, n int) (pods []corev1.Pod) {
	t.Helper()
	testutil.Await(t, "the pods", func(ctx context.Context) error {
		list, err := cluster.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		if pods = list.Items; len(pods) != n {
			return fmt.Errorf("%d pods, want %d", len(pods), n)
		}
		return nil
	})
	return pods
}

func testRights(t *testing.T, cluster *controlplane.ControlPlane) {
	account, err := cluster.ServiceAccount(t.Context(), namespace, "atmostone")
	testutil.Must(t, err)
	client := kubernetes.NewForConfigOrDie(account.Config)
	const admission, configurations = "admissionregistration.k8s.io", "validatingwebhookconfigurations"
	for request, want := range map[authorizationv1.ResourceAttributes]bool{
		{Verb: "get", Resource: "pods", Namespace: "db"}:                                                     true,
		{Verb: "delete", Resource: "pods", Namespace: "db"}:                                                  false,
		{Verb: "watch", Resource: "pods"}:                                                                    false,
		{Verb: "patch", Resource: "nodes"}:                                                                   false,
		{Verb: "patch", Resource: "persistentvolumes"}:                                                       true,
		{Verb: "create", Resource: "persistentvolumes"}:                                                      false,
		{Verb: "delete", Resource: "persistentvolumes"}:                                                      false,
		{Verb: "patch", Resource: "persistentvolumeclaims", Namespace: "db"}:                                 false,
		{Verb: "patch", Group: admission, Resource: "validatingadmissionpolicies", Name: "atmostone"}:        false,
		{Verb: "delete", Group: admission, Resource: "validatingadmissionpolicybindings", Name: "atmostone"}: false,
		{Verb: "get", Resource: "nodes", Subresource: "proxy"}:                                               false,
		{Verb: "get", Group: "coordination.k8s.io", Resource: "leases", Namespace: "kube-node-lease"}:        true,
		{Verb: "get", Group: "coordination.k8s.io", Resource: "leases", Namespace: "kube-system"}:            false,
		{Verb: "get", Resource: "secrets", Namespace: namespace, Name: "atmostone-certs"}:                    true,
		{Verb: "get", Resource: "secrets", Namespace: namespace, Name: "other"}:                              false,
		{Verb: "list", Resource: "secrets", Namespace: namespace}:                                            false,
		{Verb: "create", Resource: "secrets", Namespace: namespace}:                                          false,
		{Verb: "patch", Resource: "configmaps", Namespace: namespace, Name: "atmostone"}:                     false,
		{Verb: "patch", Group: admission, Resource: configurations, Name: "atmostone"}:                       true,
		{Verb: "patch", Group: admission, Resource: configurations, Name: "other"}:                           false,
		{Verb: "create", Group: admission, Resource: configurations, Name: "atmostone"}:                      false,
		{Verb: "delete", Group: admission, Resource: configurations, Name: "atmostone"}:                      false,
	} {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &request}}
		review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(t.Context(), review, metav1.CreateOptions{})
		testutil.Must(t, err)
		if review.Status.Allowed != want {
			t.Errorf("%+v: allowed is %v, want %v", request, review.Status.Allowed, want)
		}
	}
}

// testBudget plays the kubelet's part, and asks for evictions as a drain would.
func testBudget(t *testing.T, cluster *controlplane.ControlPlane) {
	api := cluster.Client.CoreV1().Pods(namespace)
	wantEvictable := func(what string, want bool, ready ...corev1.ConditionStatus) {
		t.Helper()
		pods := awaitPods(t, cluster, len(ready))
		var healthy int32
		for i, pod := range pods {
			patch := fmt.Sprintf(`{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": %q}]}}`, ready[i])
			_, err := api.Patch(t.Context(), pod.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
			testutil.Must(t, err)
			if ready[i] == corev1.ConditionTrue {
				healthy++
			}
		}
		testutil.Await(t, "the budget to catch up", func(ctx context.Context) error {
			budget, err := cluster.Client.PolicyV1().PodDisruptionBudgets(namespace).Get(ctx, "atmostone", metav1.GetOptions{})
			if err == nil && (budget.Status.CurrentHealthy != healthy || int(budget.Status.ExpectedPods) != len(pods)) {
				err = fmt.Errorf("its status is %+v", budget.Status)
			}
			return err
		})
		err := api.EvictV1(t.Context(), &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Name: pods[0].Name},
			DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
		})
		if (want && err != nil) || (!want && !apierrors.IsTooManyRequests(err)) {
			t.Errorf("evicting %s gave the error %v; want it evicted: %v", what, err, want)
		}
	}
	const up, down = corev1.ConditionTrue, corev1.ConditionFalse
	wantEvictable("one of two ready replicas", true, up, up)
	wantEvictable("the last ready replica of two", false, up, down)
	wantEvictable("one of two broken replicas", true, down, down)
	_, err := cluster.Kubectl(t.Context(), "scale", "deployment/atmostone", "--replicas=1", "--namespace", namespace)
	testutil.Must(t, err)
	wantEvictable("a lone replica", true, up)
}

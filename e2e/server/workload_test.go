package server

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/internal/dev/testutil"
)

// silentNode has never reported, so a force delete of a member on it needs an acknowledgement.
const silentNode = "silent"

// newWorkload makes a namespace for members on the silent node.
func newWorkload(t *testing.T) (namespace string) {
	t.Helper()
	namespace, core := fmt.Sprint("workload-", namespaces.Add(1)), siteOf(t).Client.CoreV1()
	_, err := core.Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
	testutil.Must(t, err)
	_, err = core.Nodes().Apply(t.Context(), corev1apply.Node(silentNode), metav1.ApplyOptions{FieldManager: "test"})
	testutil.Must(t, err)
	return namespace
}

func podsAs(t *testing.T, user, namespace string) corev1client.PodInterface {
	t.Helper()
	config := siteOf(t).As(user, "system:masters")
	config.WarningHandler = rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(config)
	testutil.Must(t, err)
	return client.CoreV1().Pods(namespace)
}

func createMember(ctx context.Context, client corev1client.PodInterface, name string) error {
	_, err := client.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"atmostone.io/guard": "true"}},
		Spec:       corev1.PodSpec{NodeName: silentNode, Containers: []corev1.Container{{Name: "db", Image: "localhost/db"}}},
	}, metav1.CreateOptions{})
	return err
}

func force(ctx context.Context, client corev1client.PodInterface, name string) error {
	return client.Delete(ctx, name, *metav1.NewDeleteOptions(0))
}

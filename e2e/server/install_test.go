package server

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	registrationclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/chart"
	"atmostone.io/atmostone/internal/dev/testutil"
)

const (
	name              = "atmostone" // of nearly every object
	selfManagedSecret = "atmostone-certs"

	// brisk makes a round of the sync take a tenth of a second. A test's own values follow it.
	brisk = "syncInterval: 100ms\ncanaryInterval: 200ms\n"
)

// installation is the guard's objects in the cluster, with no replica running.
type installation struct{ chart.Release }

var namespaces atomic.Int32

// unvalidated keeps Helm from reading the API server's schemas, which is most of its work. e2e/chart installs with them.
type unvalidated struct{ chart.Cluster }

func (u unvalidated) Command(ctx context.Context, helm string, args ...string) *exec.Cmd {
	if args[0] == "upgrade" {
		args = append(args, "--disable-openapi-validation")
	}
	return u.Cluster.Command(ctx, helm, args...)
}

// install runs `helm install` in a new namespace, and `helm uninstall` when the test ends.
func install(t *testing.T, values string) installation {
	t.Helper()
	i := installation{chart.Release{Cluster: unvalidated{siteOf(t)}, Namespace: fmt.Sprint("guard-", namespaces.Add(1))}}
	t.Cleanup(func() { testutil.Must(t, i.Uninstall(context.Background())) })
	i.upgrade(t, values)
	return i
}

func (i installation) upgrade(t *testing.T, values string) {
	t.Helper()
	testutil.Must(t, i.Upgrade(t.Context(), brisk+values))
}

func (i installation) host() string { return name + "." + i.Namespace + ".svc" }

// command does a kubelet's part: it mounts the ConfigMap, gets a token, and returns the container's arguments.
func (i installation) command(t *testing.T) []string {
	t.Helper()
	deployment, err := siteOf(t).Client.AppsV1().Deployments(i.Namespace).Get(t.Context(), name, metav1.GetOptions{})
	testutil.Must(t, err)
	pod := deployment.Spec.Template.Spec
	configMap, err := siteOf(t).Client.CoreV1().ConfigMaps(i.Namespace).Get(t.Context(), pod.Volumes[0].ConfigMap.Name, metav1.GetOptions{})
	testutil.Must(t, err)
	volume := t.TempDir()
	for file, text := range configMap.Data {
		testutil.Must(t, os.WriteFile(filepath.Join(volume, file), []byte(text), 0o600))
	}
	account, err := siteOf(t).ServiceAccount(t.Context(), i.Namespace, pod.ServiceAccountName)
	testutil.Must(t, err)

	var args []string
	for _, arg := range pod.Containers[0].Args {
		args = append(args, strings.Replace(arg, "="+pod.Containers[0].VolumeMounts[0].MountPath, "="+volume, 1))
	}
	return append(args, "--kubeconfig="+account.Kubeconfig, "--shutdown-delay=0")
}

func (i installation) secret(t *testing.T) *corev1.Secret {
	t.Helper()
	secret, err := siteOf(t).Client.CoreV1().Secrets(i.Namespace).Get(t.Context(), selfManagedSecret, metav1.GetOptions{})
	testutil.Must(t, err)
	return secret
}

func registrations(t *testing.T) registrationclient.ValidatingWebhookConfigurationInterface {
	return siteOf(t).Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
}

func registered(t *testing.T) *admissionregistrationv1.ValidatingWebhookConfiguration {
	t.Helper()
	configuration, err := registrations(t).Get(t.Context(), name, metav1.GetOptions{})
	testutil.Must(t, err)
	return configuration
}

// editRegistration changes every entry, as somebody other than the guard.
func editRegistration(t *testing.T, edit func(*admissionregistrationv1.ValidatingWebhook)) (resourceVersion string) {
	t.Helper()
	testutil.Await(t, "an edit of the registration", func(ctx context.Context) error {
		configuration := registered(t)
		for i := range configuration.Webhooks {
			edit(&configuration.Webhooks[i])
		}
		edited, err := registrations(t).Update(ctx, configuration, metav1.UpdateOptions{FieldManager: "somebody"})
		if err == nil {
			resourceVersion = edited.ResourceVersion
		}
		return err
	})
	return resourceVersion
}

func wantNoRegistration(t *testing.T) {
	t.Helper()
	_, err := registrations(t).Get(t.Context(), name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		t.Fatalf("reading the registration gave the error %v, want NotFound", err)
	}
}

func awaitCalled(t *testing.T) {
	t.Helper()
	testutil.Await(t, "the API server to call the guard", func(ctx context.Context) error { return guard.Called(ctx, siteOf(t).ControlPlane) })
}

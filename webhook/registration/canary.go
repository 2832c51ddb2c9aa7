package registration

import (
	"context"
	"errors"
	"fmt"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// The canary finds out whether the API server really reaches the guard.
//
// A blocked port, a stale caBundle or a deleted configuration leaves the pods
// healthy, and lets every fail-open request through in silence. So the guard
// sends the API server a dry run that it always refuses. If the refusal comes
// back, the whole path works.

// CanaryName names the one object that the canary needs rights to.
const CanaryName = "atmostone-canary"

// ErrCanaryAdmitted says that the canary got past the API server with no word from
// the guard.
var ErrCanaryAdmitted = errors.New("the API server admitted the canary: atmostone is not registered, or cannot be reached")

// CanaryNamespace returns where the canary of the guard at client lives: beside its
// Service, or in the default namespace for a guard outside the cluster.
func CanaryNamespace(client registrationv1.WebhookClientConfig) string {
	if client.Service != nil {
		return client.Service.Namespace
	}
	return metav1.NamespaceDefault
}

// ProbeCanary sends one canary, and changes nothing. It returns nil if the guard
// answered and [ErrCanaryAdmitted] if it did not. Any other error leaves that open.
//
// It needs the right to patch the ConfigMap, and to create it if it does not
// exist. The stored ConfigMap must not have the canary's label, or the dry
// runs of `kubectl diff` and GitOps tools would be refused too.
func ProbeCanary(ctx context.Context, client corev1client.ConfigMapsGetter, namespace string) error {
	return SendCanary(ctx, client, namespace, []string{metav1.DryRunAll})
}

// SendCanary is [ProbeCanary] with a dryRun option of the caller's.
func SendCanary(ctx context.Context, client corev1client.ConfigMapsGetter, namespace string, dryRun []string) error {
	canary := corev1apply.ConfigMap(CanaryName, namespace).WithLabels(map[string]string{CanaryLabel: "true"})
	_, err := client.ConfigMaps(namespace).Apply(ctx, canary, metav1.ApplyOptions{
		FieldManager: CanaryName,
		Force:        true,
		DryRun:       dryRun,
	})
	switch {
	case err == nil:
		return ErrCanaryAdmitted
	case strings.Contains(err.Error(), CanaryRefusal):
		return nil
	default:
		return fmt.Errorf("sending the canary, a dry run on ConfigMap %s/%s: %w", namespace, CanaryName, err)
	}
}

// Package canary finds out whether the API server really reaches the guard.
//
// A blocked port, a stale caBundle or a deleted configuration leaves the pods
// healthy, and lets every fail-open request through in silence. So the guard
// sends the API server a dry run that it always refuses. If the refusal comes
// back, the whole path works.
package canary

import (
	"context"
	"errors"
	"fmt"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"atmostone.io/atmostone/webhook/registration"
)

// ConfigMapName names the one object that the canary needs rights to.
const ConfigMapName = "atmostone-canary"

// ErrAdmitted says that the canary got past the API server with no word from
// the guard.
var ErrAdmitted = errors.New("the API server admitted the canary: the guard is not registered, or cannot be reached")

// Namespace returns where the canary of the guard at client lives: beside its
// Service, or in the default namespace for a guard outside the cluster.
func Namespace(client admissionregistrationv1.WebhookClientConfig) string {
	if client.Service != nil {
		return client.Service.Namespace
	}
	return metav1.NamespaceDefault
}

// Probe sends one canary, and changes nothing. It returns nil if the guard
// answered and [ErrAdmitted] if it did not. Any other error leaves that open.
//
// It needs the right to patch the ConfigMap, and to create it if it does not
// exist. The stored ConfigMap must not have the canary's label, or the dry
// runs of `kubectl diff` and GitOps tools would be refused too.
func Probe(ctx context.Context, client corev1client.ConfigMapsGetter, namespace string) error {
	return Send(ctx, client, namespace, []string{metav1.DryRunAll})
}

// Send is [Probe] with a dryRun option of the caller's.
func Send(ctx context.Context, client corev1client.ConfigMapsGetter, namespace string, dryRun []string) error {
	canary := corev1apply.ConfigMap(ConfigMapName, namespace).WithLabels(map[string]string{registration.CanaryLabel: "true"})
	_, err := client.ConfigMaps(namespace).Apply(ctx, canary, metav1.ApplyOptions{
		FieldManager: ConfigMapName,
		Force:        true,
		DryRun:       dryRun,
	})
	switch {
	case err == nil:
		return ErrAdmitted
	case strings.Contains(err.Error(), registration.CanaryRefusal):
		return nil
	default:
		return fmt.Errorf("sending the canary, a dry run on ConfigMap %s/%s: %w", namespace, ConfigMapName, err)
	}
}

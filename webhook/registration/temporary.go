package registration

import (
	"context"
	"fmt"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
)

// temporaryAnnotation marks a configuration that a process outside the cluster
// made for itself.
const temporaryAnnotation = "atmostone.io/temporary"

// Create makes an empty configuration for Sync to fill, for a guard that runs
// outside the cluster. It replaces one that such a guard has left behind, and
// refuses to touch that of an install.
func (r *Registrar) Create(ctx context.Context) error {
	empty := Configuration(nil)
	empty.Annotations[RevisionAnnotation] = r.options.Revision
	empty.Annotations[temporaryAnnotation] = "true"

	if err := r.removeIf(ctx, func(stored *registrationv1.ValidatingWebhookConfiguration) bool {
		return stored.Annotations[temporaryAnnotation] == "true"
	}); err != nil {
		return fmt.Errorf("looking for a ValidatingWebhookConfiguration %s to replace: %w", Name, err)
	}
	_, err := r.options.Client.Create(ctx, empty, metav1.CreateOptions{FieldManager: fieldManager})
	if apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("the ValidatingWebhookConfiguration %s belongs to an install in this cluster: "+
			"uninstall that first, or use another cluster", Name)
	} else if err != nil {
		return fmt.Errorf("creating the ValidatingWebhookConfiguration %s: %w", Name, err)
	}
	return nil
}

// Remove deletes what Create made, unless another guard has replaced it.
func (r *Registrar) Remove(ctx context.Context) error {
	if err := r.removeIf(ctx, func(stored *registrationv1.ValidatingWebhookConfiguration) bool {
		return stored.Annotations[RevisionAnnotation] == r.options.Revision
	}); err != nil {
		return fmt.Errorf("the registration is left behind: %w\n"+
			"Remove it with:\n  kubectl delete validatingwebhookconfiguration %s", err, Name)
	}
	return nil
}

func (r *Registrar) removeIf(ctx context.Context, removable func(*registrationv1.ValidatingWebhookConfiguration) bool) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		stored, err := r.options.Client.Get(ctx, Name, metav1.GetOptions{})
		if err == nil && removable(stored) {
			err = r.options.Client.Delete(ctx, Name, *metav1.NewRVDeletionPrecondition(stored.ResourceVersion))
		}
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
}

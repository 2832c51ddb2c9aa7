package certs

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
)

// DefaultSecret is the name of the self-managed Secret, unless another is given.
const DefaultSecret = "atmostone-certs"

const fieldManager = "atmostone"

// SelfManaged returns a source that keeps a CA and a leaf for host in a Secret.
//
// Replicas need no leader. Every write names the resourceVersion that it read,
// so of two that race one wins, and the other reads again and adopts its work.
func SelfManaged(secret Secret, host string, lifetimes Lifetimes) Source {
	return &selfManaged{secret: secret, host: host, lifetimes: lifetimes}
}

type Secret struct {
	Client          corev1client.SecretsGetter
	Namespace, Name string
}

func (s Secret) String() string { return "Secret " + s.Namespace + "/" + s.Name }

func (s Secret) client() corev1client.SecretInterface { return s.Client.Secrets(s.Namespace) }

type selfManaged struct {
	secret    Secret
	host      string
	lifetimes Lifetimes
	// held is the Secret as it was last seen sound. Healing from it keeps the
	// CA that the API server already trusts.
	held corev1.Secret
}

func (s *selfManaged) Load(ctx context.Context, now time.Time) (*Identity, error) {
	var id *Identity
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		id, err = s.reconcile(ctx, now)
		return err
	})
	if err != nil {
		return id, fmt.Errorf("%s: %w", s.secret, err)
	}
	return id, nil
}

func (s *selfManaged) reconcile(ctx context.Context, now time.Time) (*Identity, error) {
	stored, err := s.secret.client().Get(ctx, s.secret.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		stored, err = s.recreate(ctx)
	}
	if err != nil {
		return nil, err
	}

	base := stored.Data
	if _, err := parseCA(base); err != nil {
		base = s.held.Data
	}
	renewed, err := renew(base, s.host, s.lifetimes, now)
	if err != nil {
		return nil, err
	}
	id, err := parseIdentity(renewed, s.host, now)
	if err != nil {
		return nil, err
	}

	if !maps.EqualFunc(renewed, stored.Data, bytes.Equal) {
		next := stored.DeepCopy()
		next.Data = renewed
		if next, err = s.secret.client().Update(ctx, next, metav1.UpdateOptions{FieldManager: fieldManager}); err != nil {
			// A leaf that is due is still good, if it is there at all.
			unrenewed, _ := parseIdentity(stored.Data, s.host, now)
			return unrenewed, fmt.Errorf("storing a new certificate: %w", err)
		}
		stored = next
	}
	s.held = *stored
	return id, nil
}

// recreate brings the Secret back empty, with the marks by which Helm or a
// GitOps tool knows it as its own.
//
// It applies instead of creating, because RBAC can confine an apply to one
// name. With a plain create, the right would cover a token Secret for any
// service account of the namespace.
func (s *selfManaged) recreate(ctx context.Context) (*corev1.Secret, error) {
	empty := corev1apply.Secret(s.secret.Name, s.secret.Namespace).WithLabels(s.held.Labels).WithAnnotations(s.held.Annotations)
	delete(empty.Annotations, corev1.LastAppliedConfigAnnotation)
	return s.secret.client().Apply(ctx, empty, metav1.ApplyOptions{FieldManager: fieldManager})
}

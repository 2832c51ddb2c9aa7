// Package kube is what the verbs share: kubectl's flags, the clients, the installed guard's
// configuration, objects by TYPE/NAME, and dry runs.
package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/runbook"
)

// FieldManager owns the acknowledgements and taints that the plugin writes.
// The guard takes a name that starts with "kubectl" for a person's.
const FieldManager = "kubectl-atmostone"

const defaultTimeout = 30 * time.Second

// Session is a connection to one cluster, as one user.
type Session struct {
	Client   kubernetes.Interface
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	// Cluster reads what the rules ask for, as the guard does.
	Cluster policy.Cluster
	// Namespace is the one that the flags or the context name.
	Namespace string
	// Now is the API server's time, once it has answered a request.
	Now func() time.Time
}

// newSession makes the clients, and sends nothing.
func newSession(config *rest.Config, namespace string) (*Session, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	config.ContentType = runtime.ContentTypeProtobuf
	config.WarningHandlerWithContext = warningRouter{}
	clock := new(clock)
	config.Wrap(clock.watch)
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("using the kubeconfig: %w", err)
	}
	s := &Session{Namespace: namespace, Now: clock.now}
	if s.Cluster, err = cluster.New(config, cluster.Options{ReadTimeout: config.Timeout}); err != nil {
		return nil, err
	}
	if s.Client, err = kubernetes.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if s.Dynamic, err = dynamic.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if s.Metadata, err = metadata.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	return s, nil
}

// View returns the cluster as it is now.
func (s *Session) View(ctx context.Context) *policy.View {
	return policy.NewView(ctx, s.Cluster, s.Now())
}

// User returns the name that the guard would see, or "" if the API server does not say. The rules take
// "" for a person.
func (s *Session) User(ctx context.Context) string {
	review, err := s.Client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{},
		metav1.CreateOptions{})
	if err != nil {
		return ""
	}
	return review.Status.UserInfo.Username
}

// Lacking returns those of the rights that the user does not have. If an access review fails, it assumes that the right is held.
func (s *Session) Lacking(ctx context.Context, rights []runbook.Right) []runbook.Right {
	return slices.DeleteFunc(slices.Clone(rights), func(r runbook.Right) bool {
		review, err := s.Client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: Attributes(r)},
		}, metav1.CreateOptions{})
		return err != nil || review.Status.Allowed
	})
}

// Attributes is a right as an access review takes it.
func Attributes(r runbook.Right) *authorizationv1.ResourceAttributes {
	resource, group, _ := strings.Cut(r.Resource, ".")
	return &authorizationv1.ResourceAttributes{Verb: r.Verb, Group: group, Resource: resource, Namespace: r.Namespace, Name: r.Name}
}

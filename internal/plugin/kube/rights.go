package kube

import (
	"context"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/runbook"
)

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

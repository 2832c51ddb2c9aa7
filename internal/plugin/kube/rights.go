package kube

import (
	"context"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Right is what RBAC must grant for one request.
type Right struct {
	Verb            string
	Resource        schema.GroupResource
	Namespace, Name string
}

func (r Right) String() string { return r.Verb + " " + r.Resource.Resource }

// Lacking returns those of the rights that the user does not have. If an access review fails, it assumes that the right is held.
func (s *Session) Lacking(ctx context.Context, rights []Right) []Right {
	return slices.DeleteFunc(slices.Clone(rights), func(r Right) bool {
		review, err := s.Client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: r.Verb, Group: r.Resource.Group, Resource: r.Resource.Resource, Namespace: r.Namespace, Name: r.Name,
			}},
		}, metav1.CreateOptions{})
		return err != nil || review.Status.Allowed
	})
}

package doctor

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
	"atmostone.io/atmostone/webhook/registration"
)

const reviewsInFlight = 16

// neededRights leaves out those without which a replica never gets ready, or fails another check.
func neededRights(config policy.Config, namespace string) (rights []runbook.Right) {
	add := func(right runbook.Right, verbs ...string) {
		for _, right.Verb = range verbs {
			if !slices.Contains(rights, right) {
				rights = append(rights, right)
			}
		}
	}
	add(kinds.ConfigMap.Right("", namespace, history.Name), "get", "update")
	add(runbook.Right{Resource: "events"}, "create", "patch", "list")
	for _, kind := range kinds.All() {
		right := kind.Right("", kind.Home, "")
		if kind.One != "" {
			add(right, "get")
		}
		if kind.All != "" && kind != kinds.DataOwner {
			add(right, "list")
		}
	}
	for _, resource := range config.ListedResources() {
		add(runbook.Right{Resource: resource}, "list")
	}
	if config.Disks.Trash.On() {
		add(runbook.Right{Resource: kinds.Volume.Plural}, "patch")
	}
	return rights
}

// missingRights asks the API server, and so covers any authorizer and any role.
func missingRights(
	ctx context.Context, session *kube.Session, config policy.Config, namespace, account string,
) (missing []runbook.Right, err error) {
	rights := neededRights(config, namespace)
	allowed := make([]bool, len(rights))
	reviews, ctx := errgroup.WithContext(ctx)
	reviews.SetLimit(reviewsInFlight)
	for i, right := range rights {
		reviews.Go(func() error {
			review, err := session.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
				Spec: authorizationv1.SubjectAccessReviewSpec{
					User:               policy.AccountPrefix + namespace + ":" + account,
					Groups:             []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace, "system:authenticated"},
					ResourceAttributes: kube.Attributes(right),
				},
			}, metav1.CreateOptions{})
			allowed[i] = err == nil && review.Status.Allowed
			return err
		})
	}
	if err := reviews.Wait(); err != nil {
		return nil, err
	}
	for i, right := range rights {
		if !allowed[i] {
			missing = append(missing, right)
		}
	}
	return missing, nil
}

func (e *examination) checkRights() Check {
	if e.missing.err != nil {
		return notChecked("reviewing atmostone's rights", e.missing.err)
	}
	// The data owners are many, and most are not installed.
	var named, owners []string
	listed := e.guard.Config.ListedResources()
	for _, right := range e.missing.value {
		if !slices.Contains(listed, right.Resource) {
			named = append(named, strings.TrimSuffix(right.Verb+" "+right.Resource+"/"+right.Name, "/"))
		} else if !slices.Contains(owners, right.Resource) {
			owners = append(owners, right.Resource)
		}
	}
	if len(owners) > 0 {
		named = append(named, "read "+runbook.Count(len(owners), "custom resource")+", such as "+owners[0])
	}
	if len(named) == 0 {
		return result(OK, "atmostone has the rights that it needs")
	}
	return result(Warning, "atmostone may not %s", runbook.List(named)).
		cure(reinstall + " -o json lists each one.")
}

// admissionPolicies are those that bound the guard's rights.
func (e *examination) admissionPolicies() []string {
	names := []string{registration.Name + "-registration"}
	if e.guard.Config.Disks.Trash.On() && e.guard.Config.Guards(kinds.Volume) {
		names = append(names, registration.Name)
	}
	return names
}

func (e *examination) checkAdmissionPolicy() Check {
	what := "the ValidatingAdmissionPolicy " + e.admissionPolicy.value
	switch err := e.admissionPolicy.err; {
	case apierrors.IsNotFound(err):
		return result(Warning, "%s, or its binding, is missing, so atmostone's account can do more than it needs to", what).
			cure("Upgrade the Helm release, or apply this version's manifests, which creates both.")
	case err != nil:
		return notChecked("reading "+what, err)
	}
	return result(OK, "found %s", runbook.List(e.admissionPolicies()))
}

//go:build e2e

package trash

import (
	"context"
	"slices"
	"syscall"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/dev/testutil"
)

// trouble is a state that the guard is in while the ways are taken.
type trouble struct {
	name string
	// waits says that no claim can end meanwhile.
	waits bool
	begin func(*testing.T, *cluster) (end func())
}

var troubles = []trouble{
	{name: "well", begin: func(*testing.T, *cluster) func() { return func() {} }},
	{name: "down", waits: true, begin: func(t *testing.T, c *cluster) func() {
		c.latest().Kill()
		return func() { c.startReplica(t, "") }
	}},
	{name: "frozen", waits: true, begin: func(t *testing.T, c *cluster) func() {
		testutil.Must(t, syscall.Kill(c.latest().PID(), syscall.SIGSTOP))
		return func() { testutil.Must(t, syscall.Kill(c.latest().PID(), syscall.SIGCONT)) }
	}},
	{name: "no-get-volumes", waits: true, begin: without(diskRights[0].is)},
	{name: "no-patch-volumes", waits: true, begin: without(diskRights[1].is)},
	{name: "no-list-volumes", begin: without(diskRights[2].is)},
	{name: "no-get-claims", waits: true, begin: without(diskRights[3].is)},
	{name: "no-list-claims", begin: without(diskRights[4].is)},
	{name: "no-get-namespaces", waits: true, begin: without(diskRights[5].is)},
	// If it loses no disk without all of these, it needs none of them for that.
	{name: "no-other-right", begin: without(func(r right) bool { return !slices.Contains(diskRights, r) })},
}

type right struct{ verb, group, resource string }

func (r right) is(other right) bool { return r == other }

var diskRights = []right{
	{"get", "", "persistentvolumes"}, {"patch", "", "persistentvolumes"}, {"list", "", "persistentvolumes"},
	{"get", "", "persistentvolumeclaims"}, {"list", "", "persistentvolumeclaims"}, {"get", "", "namespaces"},
}

// without takes rights out of the chart's ClusterRole.
func without(taken func(right) bool) func(*testing.T, *cluster) func() {
	return func(t *testing.T, c *cluster) func() {
		role, err := c.Client.RbacV1().ClusterRoles().Get(t.Context(), "atmostone", metav1.GetOptions{})
		testutil.Must(t, err)
		var left []rbacv1.PolicyRule
		var lost []right
		for _, rule := range role.Rules {
			for _, r := range rightsIn(rule) {
				if taken(r) {
					lost = append(lost, r)
					continue
				}
				left = append(left, rbacv1.PolicyRule{
					Verbs: []string{r.verb}, APIGroups: []string{r.group}, Resources: []string{r.resource}, ResourceNames: rule.ResourceNames,
				})
			}
		}
		if lost == nil {
			t.Fatal("the chart grants no such right")
		}
		c.setRules(t, left, lost[0], false)
		return func() { c.setRules(t, role.Rules, lost[0], true) }
	}
}

func rightsIn(rule rbacv1.PolicyRule) (rights []right) {
	for _, verb := range rule.Verbs {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				rights = append(rights, right{verb, group, resource})
			}
		}
	}
	return rights
}

// setRules returns once the API server goes by them, as the witness shows.
func (c *cluster) setRules(t *testing.T, rules []rbacv1.PolicyRule, witness right, allowed bool) {
	t.Helper()
	_, err := c.Client.RbacV1().ClusterRoles().Update(t.Context(), &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "atmostone"}, Rules: rules}, metav1.UpdateOptions{})
	testutil.Must(t, err)
	testutil.Await(t, "the guard's rights to change", func(ctx context.Context) error {
		review, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:atmostone:atmostone",
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: witness.verb, Group: witness.group, Resource: witness.resource},
		}}, metav1.CreateOptions{})
		return testutil.Unless(err == nil && review.Status.Allowed == allowed, "%v: %+v, %v", witness, review.Status, err)
	})
}

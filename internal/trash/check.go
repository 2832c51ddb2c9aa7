package trash

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// State says whether a deleted claim's disk would get into the trash.
type State string

const (
	Working State = "working"
	// Off is by the setting, and Idle by audit mode.
	Off    State = "off"
	Idle   State = "idle"
	Broken State = "broken"
)

// Status is the guard's own word on its trash.
type Status struct {
	State State
	// Cause says why it is Broken.
	Cause string
}

// tokenPrefix starts the warning in which the status reaches the plugin.
const tokenPrefix = "atmostone.io/trash-status="

// Token writes the status for the plugin.
func (s Status) Token() string {
	return tokenPrefix + string(s.State) + "," + runbook.Printable(runbook.Excerpt(s.Cause))
}

// StatusIn finds the token among a reply's warnings. The status is zero if there is none.
func StatusIn(warnings []string) Status {
	for _, warning := range warnings {
		if text, ok := strings.CutPrefix(warning, tokenPrefix); ok {
			state, cause, _ := strings.Cut(text, ",")
			return Status{State(state), cause}
		}
	}
	return Status{}
}

// Check tries what the trash needs, and changes nothing.
func (k *Keeper) Check(ctx context.Context) Status {
	if !k.o.Config.Disks.Trash.On() {
		return Status{State: Off}
	}
	for _, check := range []func(context.Context) error{k.checkRights, k.checkMark} {
		if err := check(ctx); err != nil {
			return Status{Broken, err.Error()}
		}
	}
	if !k.o.Config.Retention().On() {
		return Status{State: Idle}
	}
	return Status{State: Working}
}

func (k *Keeper) checkRights(ctx context.Context) error {
	var missing []string
	for _, right := range []authorizationv1.ResourceAttributes{
		{Verb: "get", Resource: kinds.Namespace.Plural}, {Verb: "get", Resource: kinds.Claim.Plural},
		{Verb: "get", Resource: kinds.Volume.Plural}, {Verb: "list", Resource: kinds.Volume.Plural},
		{Verb: "patch", Resource: kinds.Volume.Plural},
	} {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
		review, err := k.o.Authorization.SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("atmostone cannot review its rights: %w", err)
		}
		if !review.Status.Allowed {
			missing = append(missing, right.Verb+" "+right.Resource)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("atmostone may not %s", strings.Join(missing, ", "))
	}
	return nil
}

// checkMark marks some volume in a dry run, which any other admission policy or webhook could refuse.
func (k *Keeper) checkMark(ctx context.Context) error {
	page, err := k.o.Core.PersistentVolumes().List(ctx, metav1.ListOptions{LabelSelector: "!" + disks.TrashLabel, Limit: 100})
	if err != nil {
		return fmt.Errorf("atmostone cannot list volumes: %w", err)
	}
	i := slices.IndexFunc(page.Items, func(volume corev1.PersistentVolume) bool { return !disks.Retained(&volume) })
	if i < 0 {
		return nil
	}
	volume, dryRun := &page.Items[i], ownWrite
	dryRun.DryRun = []string{metav1.DryRunAll}
	_, err = Mark(&corev1.PersistentVolumeClaim{}, volume, Deletion{}, time.Now()).Write(ctx, k.o.Core, volume, dryRun)
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return fmt.Errorf("atmostone cannot mark a volume: %w", err)
	}
	return nil
}

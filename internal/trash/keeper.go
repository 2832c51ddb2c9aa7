package trash

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"

	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/panics"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

const (
	// keepTimeout outlasts the review, so that a write which lands late is still recorded.
	keepTimeout = 15 * time.Second
	// staleAfter is by how much a mark's date may fall short, so that Kubernetes' retries do not keep a disk for ever.
	staleAfter = time.Hour
)

// Keeper puts disks into the trash, and records those that somebody else moves.
type Keeper struct {
	o       Options
	journal *journal
}

// Failure is a disk that did not get into the trash.
type Failure struct {
	// Refuses means that the request must not go through.
	Refuses bool
	Runbook runbook.Runbook
}

// Admit takes a request that the rules have admitted, and that is no dry run. It returns when the context ends.
func (k *Keeper) Admit(ctx context.Context, request policy.Request) *Failure {
	if volume, ok := request.Old.(*corev1.PersistentVolume); ok {
		k.notice(ctx, volume, request)
	}
	claim, ends := k.o.Config.EndsClaim(request)
	if !ends || !k.o.Config.Retention().On() {
		return nil
	}
	done := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), keepTimeout)
		defer cancel()
		done <- panics.Catch(func() error {
			return retry.RetryOnConflict(retry.DefaultRetry, func() error { return k.keep(ctx, claim) })
		})
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = errors.New("the API server did not answer atmostone in time")
	}
	if err == nil {
		return nil
	}
	failure := k.failure(claim, err)
	k.journal.failedToKeep(claim, failure)
	return failure
}

func (k *Keeper) failure(claim *corev1.PersistentVolumeClaim, err error) *Failure {
	ref, cause := kinds.RefTo(claim), runbook.Excerpt(err.Error())
	if !k.o.Config.WaitsForTrash(claim.Namespace) {
		return &Failure{
			Runbook: runbook.Runbook{Facts: []string{fmt.Sprintf("The disk of pvc %s may not be in atmostone's trash: %s", ref, cause)}},
		}
	}
	return &Failure{Refuses: true, Runbook: runbook.Runbook{
		Facts: []string{fmt.Sprintf("pvc %s must wait, since its disk could not be put into atmostone's trash: %s", ref, cause)},
		Steps: append(policy.Unblock(claim), k.o.Config.ForHelp()...),
	}}
}

// keep reads everything afresh, and shares no read. So a review that is stale or made up can mark nothing.
func (k *Keeper) keep(ctx context.Context, reviewed *corev1.PersistentVolumeClaim) error {
	config, core := k.o.Config, k.o.Core
	volume, err := cluster.Get(ctx, core.PersistentVolumes().Get, reviewed.Spec.VolumeName)
	if err != nil || !disks.Paired(reviewed, volume) || volume.Spec.ClaimRef.UID == "" {
		return err
	}
	if _, dated := volume.Annotations[disks.PurgeAfterKey]; disks.Retained(volume) && (!dated || !disks.Marked(volume)) {
		return nil
	}
	claim, claimErr := cluster.Get(ctx, core.PersistentVolumeClaims(reviewed.Namespace).Get, reviewed.Name)
	namespace, namespaceErr := cluster.Get(ctx, core.Namespaces().Get, reviewed.Namespace)
	unread := cmp.Or(claimErr, namespaceErr)
	switch {
	case unread != nil && config.WaitsForTrash(reviewed.Namespace):
		return unread
	case claimErr != nil:
		claim = reviewed // The request will go through, so a poorer record is better than none.
	case claim == nil || claim.UID != reviewed.UID:
		return nil
	case claim.DeletionTimestamp == nil && policy.HoldsDelete(claim):
		return errors.New("the PVC has changed meanwhile")
	}
	level, now := config.Disks.LevelOf(claim, namespace, namespaceErr), time.Now()
	if level == disks.Disposable {
		return nil
	}
	ack := config.ClaimAcknowledgement(claim, namespace, now)
	deletion := Deletion{Acknowledged: ack.State == policy.AckValid, Namespace: namespace}
	// A namespace that is gone may have had the label.
	if deletion.Acknowledged || level == disks.Ordinary && namespace != nil {
		deletion.PurgeAfter = now.Add(config.Disks.Trash.For(volume, now))
	}
	if disks.Retained(volume) {
		return k.revisit(ctx, volume, deletion.PurgeAfter)
	}
	if volume, err = Mark(claim, volume, deletion, now).Write(ctx, core, volume, ownWrite); err != nil {
		return err
	}
	kind := history.Trashed
	if volume.DeletionTimestamp != nil {
		kind = history.VolumeDeleted
	}
	k.journal.moved(move{kind: kind, volume: volume})
	return nil
}

// revisit takes a volume that was marked earlier, for a claim that then stayed or is being restored. The guard may not move
// a date, so it removes one that is too early. That write also makes a restore conflict, which would leave Retain just now.
func (k *Keeper) revisit(ctx context.Context, volume *corev1.PersistentVolume, deserved time.Time) error {
	stored := disks.MarksOf(volume).PurgeAfter
	if disks.InTrash(volume) && (stored.IsZero() || !deserved.IsZero() && deserved.Sub(stored) < staleAfter) {
		return nil
	}
	var undate Change
	undate.Metadata.Annotations = map[string]*string{disks.PurgeAfterKey: nil}
	_, err := undate.Write(ctx, k.o.Core, volume, ownWrite)
	return err
}

// notice records a request that moves a volume into or out of the trash.
func (k *Keeper) notice(ctx context.Context, old *corev1.PersistentVolume, request policy.Request) {
	next, updates := request.Object.(*corev1.PersistentVolume)
	m := move{volume: old, user: request.User}
	switch was, is := disks.InTrash(old), updates && disks.InTrash(next); {
	case was == is || old.DeletionTimestamp != nil:
		return
	case is:
		m.kind = history.Trashed
	case !updates:
		m.kind = history.VolumeDeleted
	case next.Spec.ClaimRef != nil && next.Spec.ClaimRef.UID != old.Spec.ClaimRef.UID:
		m.kind = history.Restored
	case !disks.Retained(next):
		m.kind = history.Purged
	default:
		m.kind = history.Kept
	}
	// A review has only some of the volume's fields. The API server also calls again if its own copy was stale.
	if whole, err := cluster.Get(ctx, k.o.Core.PersistentVolumes().Get, old.Name); err == nil {
		if m.volume = whole; whole == nil || whole.ResourceVersion != old.ResourceVersion {
			return
		}
	}
	if m.kind == history.Trashed {
		m.volume.Labels, m.volume.Annotations = next.Labels, next.Annotations
	}
	k.journal.moved(m)
}

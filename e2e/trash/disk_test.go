//go:build e2e

package trash

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/internal/dev/poll"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// disk is the first one that a claim of this name got. Its file holds the claim's UID.
type disk struct {
	*cluster
	namespace, claim string
	uid              types.UID
	volume, file     string
}

// fill waits for the claim to be Bound, and writes the file.
func (d *disk) fill(ctx context.Context) error {
	claim, volume, err := d.awaitBound(ctx)
	if err != nil {
		return err
	}
	d.uid, d.volume, d.file = claim.UID, volume.Name, fileOn(volume)
	return os.WriteFile(d.file, []byte(d.uid), 0o600)
}

func fileOn(volume *corev1.PersistentVolume) string {
	return filepath.Join(volume.Spec.HostPath.Path, "row")
}

func (d *disk) await(ctx context.Context, what string, check func(context.Context) error) error {
	return poll.Until(ctx, fmt.Sprintf("pvc %s/%s %s", d.namespace, d.claim, what), check)
}

func (d *disk) awaitBound(ctx context.Context) (claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume, err error) {
	err = d.await(ctx, "to be Bound", func(ctx context.Context) (err error) {
		if claim, err = d.Client.CoreV1().PersistentVolumeClaims(d.namespace).Get(ctx, d.claim, metav1.GetOptions{}); err != nil {
			return err
		}
		if claim.Status.Phase != corev1.ClaimBound || claim.DeletionTimestamp != nil {
			return fmt.Errorf("it is %s, and was deleted at %v", claim.Status.Phase, claim.DeletionTimestamp)
		}
		volume, err = d.Client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
		return err
	})
	return claim, volume, err
}

type claimState int

const (
	live claimState = iota
	terminating
	gone
)

func (d *disk) claimState(ctx context.Context) (claimState, error) {
	switch claim, err := d.Client.CoreV1().PersistentVolumeClaims(d.namespace).Get(ctx, d.claim, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err), err == nil && claim.UID != d.uid:
		return gone, nil
	case err != nil, claim.DeletionTimestamp == nil:
		return live, err
	}
	return terminating, nil
}

func (d *disk) awaitClaim(ctx context.Context, atLeast claimState) error {
	return d.await(ctx, [...]string{terminating: "to be deleted", gone: "to be gone"}[atLeast], func(ctx context.Context) error {
		state, err := d.claimState(ctx)
		return errors.Join(err, testutil.Unless(state >= atLeast, "it is not"))
	})
}

// awaitReleased returns nil for a volume that is gone.
func (d *disk) awaitReleased(ctx context.Context) (volume *corev1.PersistentVolume, err error) {
	err = d.await(ctx, "to let go of its volume", func(ctx context.Context) (err error) {
		if volume, err = d.Client.CoreV1().PersistentVolumes().Get(ctx, d.volume, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			volume = nil
			return nil
		}
		return errors.Join(err, testutil.Unless(volume.Status.Phase == corev1.VolumeReleased && volume.DeletionTimestamp == nil,
			"that is %s, with the finalizers %v", volume.Status.Phase, volume.Finalizers))
	})
	return volume, err
}

func (d *disk) awaitDestroyed(ctx context.Context) error {
	return d.await(ctx, "to lose its disk", func(context.Context) error {
		_, err := os.Stat(d.file)
		return testutil.Unless(errors.Is(err, fs.ErrNotExist), "its file is still there")
	})
}

// readBack goes the way that a pod would, from the claim's name to the file.
func (d *disk) readBack(ctx context.Context) error {
	_, volume, err := d.awaitBound(ctx)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(fileOn(volume))
	return errors.Join(err, testutil.Unless(string(text) == string(d.uid), "its file holds %q", text),
		testutil.Unless(volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete && volume.Labels["atmostone.io/trash"] == "",
			"its volume has the policy %s and the labels %v", volume.Spec.PersistentVolumeReclaimPolicy, volume.Labels))
}

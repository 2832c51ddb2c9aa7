package trash

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/plugin/kube"
	marking "atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// Contents are the volumes in the trash, for scan and explain. The zero value has none.
type Contents struct {
	byClaim map[types.NamespacedName][]*corev1.PersistentVolume
	// local are those that take up room on one machine.
	local []*corev1.PersistentVolume
}

// Read lists the marked volumes.
func Read(ctx context.Context, s *kube.Session) (Contents, error) {
	c := Contents{byClaim: map[types.NamespacedName][]*corev1.PersistentVolume{}}
	err := cluster.Each(ctx, s.Client.CoreV1().PersistentVolumes().List, metav1.ListOptions{LabelSelector: marking.Selector},
		func(volume *corev1.PersistentVolume) {
			if !disks.InTrash(volume) {
				return
			}
			name := types.NamespacedName{Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name}
			if c.byClaim[name] = append(c.byClaim[name], volume); volume.Spec.Local != nil || policy.TiedToOneMachine(volume) {
				c.local = append(c.local, volume)
			}
		})
	return c, err
}

// Targets returns what restore could be given, with the claims of one namespace.
func (c Contents) Targets(namespace string) []string {
	targets := sets.New[string]()
	for claim, volumes := range c.byClaim {
		if targets.Insert("namespace/" + claim.Namespace); claim.Namespace == namespace {
			targets.Insert("pvc/" + claim.Name)
		}
		for _, volume := range volumes {
			targets.Insert("pv/" + volume.Name)
		}
	}
	return sets.List(targets)
}

// Notice is something about a claim that somebody should know. Its Detail completes a sentence that starts with the claim's name.
type Notice struct {
	Detail string
	Steps  []runbook.Step
	// Accepted means that somebody has acknowledged it, so that it is no cause for alarm.
	Accepted bool
}

// OldDisks returns the volumes that earlier claims of this one's name have left in the trash.
func (c Contents) OldDisks(claim *corev1.PersistentVolumeClaim) []*corev1.PersistentVolume {
	return slices.DeleteFunc(slices.Clone(c.byClaim[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}]),
		func(volume *corev1.PersistentVolume) bool { return volume.Spec.ClaimRef.UID == claim.UID })
}

// NewDisk finds a claim that has started afresh, while its old disk is in the trash. Its volume may be nil.
func (c Contents) NewDisk(
	claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume, guard kube.Guard, now time.Time,
) (Notice, bool) {
	old := slices.DeleteFunc(c.OldDisks(claim), func(old *corev1.PersistentVolume) bool {
		return disks.RestoredAfter(volume, disks.MarksOf(old))
	})
	if !disks.Live(claim) || len(old) == 0 {
		return Notice{}, false
	}
	accepted := func(old *corev1.PersistentVolume) bool { return marking.Acknowledged(old, guard.Config) }
	if missed := slices.DeleteFunc(slices.Clone(old), accepted); len(missed) > 0 {
		old = missed
	}
	// Of several, the oldest is the likeliest to hold the data.
	first := slices.MinFunc(old, func(a, b *corev1.PersistentVolume) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	ref := kinds.RefTo(first)
	return Notice{
		Detail:   fmt.Sprintf("is on a new disk, and its old one, pv %s, is in the trash %s", first.Name, Until(first, guard, now)),
		Accepted: accepted(first),
		Steps: []runbook.Step{
			runbook.Do("To go back to the old disk, which deletes the PVC's pods and puts the newer disk into the trash:",
				ref.Plugin("restore", "--replace")),
			runbook.Do("If the old data is not needed, destroy it:", ref.Plugin("purge")),
		},
	}, true
}

// Until completes "is in the trash".
func Until(volume *corev1.PersistentVolume, guard kube.Guard, now time.Time) string {
	if goes := guard.Config.Disks.Trash.Goes(volume, now); !goes.IsZero() {
		return "for another " + runbook.Age(goes.Sub(now))
	}
	return "until it is purged"
}

// WantsLocal takes a claim whose pod the scheduler has not placed, and finds a disk in the trash that may be in its way.
func (c Contents) WantsLocal(claim *corev1.PersistentVolumeClaim) (Notice, bool) {
	if claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil {
		return Notice{}, false
	}
	serves := func(volume *corev1.PersistentVolume) bool {
		return volume.Spec.StorageClassName == ptr.Deref(claim.Spec.StorageClassName, "") && disks.Fits(claim, volume)
	}
	free := func(volume *corev1.PersistentVolume) runbook.Step {
		return runbook.Do("If the data in the trash is not needed, destroy it, which frees the volume:",
			kinds.RefTo(volume).Plugin("purge"))
	}
	old := slices.DeleteFunc(c.OldDisks(claim), func(volume *corev1.PersistentVolume) bool { return !slices.Contains(c.local, volume) })
	own, other := slices.IndexFunc(old, serves), slices.IndexFunc(c.local, serves)
	switch {
	case other < 0:
		return Notice{}, false
	case own >= 0:
		ref := kinds.RefTo(old[own])
		return Notice{Detail: "is Pending, and the trash holds its old local volume, pv " + ref.Name, Steps: []runbook.Step{
			runbook.Do("To give it its old disk back:", ref.Plugin("restore")),
			free(old[own]),
		}}, true
	}
	volume := c.local[other]
	return Notice{
		Detail: fmt.Sprintf("is Pending, and the trash holds a local volume of its class, pv %s of the deleted pvc %s",
			volume.Name, disks.MarksOf(volume).Claim),
		Steps: []runbook.Step{free(volume)},
	}, true
}

// WaitsForGuard takes a claim that no pod on a node uses, and finds one that only the trash's webhook still holds.
func WaitsForGuard(claim *corev1.PersistentVolumeClaim, guard kube.Guard) (Notice, bool) {
	waits := guard.Presence != kube.NotRegistered && guard.Config.WaitsForTrash(claim.Namespace) && claim.DeletionTimestamp != nil &&
		slices.Equal(claim.Finalizers, []string{"kubernetes.io/pvc-protection"}) && claim.Spec.VolumeName != "" &&
		guard.Config.Disks.OwnLevel(claim) != disks.Disposable
	return Notice{Detail: "was deleted, and waits for atmostone to put its disk into the trash", Steps: policy.Unblock(claim)}, waits
}

package explain

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// namespace is the one that the object is, or is in.
func (s situation) namespace() string {
	if namespace, ok := s.object.(*corev1.Namespace); ok {
		return namespace.Name
	}
	return s.object.GetNamespace()
}

// claims returns those that belong to the object.
func (s situation) claims() (claims []*corev1.PersistentVolumeClaim, err error) {
	switch object := s.object.(type) {
	case *corev1.Pod:
		for _, name := range disks.Mounted(&object.Spec) {
			if claim, _ := s.view.Claim(object.Namespace, name); claim != nil {
				claims = append(claims, claim)
			}
		}
	case *corev1.PersistentVolumeClaim:
		claims = append(claims, object)
	case *corev1.PersistentVolume:
		if ref := object.Spec.ClaimRef; ref != nil {
			if claim, _ := s.view.Claim(ref.Namespace, ref.Name); disks.Paired(claim, object) {
				claims = append(claims, claim)
			}
		}
	case *corev1.Namespace:
		claims, err = policy.All[*corev1.PersistentVolumeClaim](s.view, kinds.Claim, object.Name)
	case *appsv1.StatefulSet:
		claims, err = policy.All[*corev1.PersistentVolumeClaim](s.view, kinds.Claim, object.Namespace)
		claims = slices.DeleteFunc(claims, func(c *corev1.PersistentVolumeClaim) bool {
			return !disks.Names(object, c.Name) && !disks.Owns(object, c)
		})
	}
	return claims, err
}

func (d *draft) explainSet(set *appsv1.StatefulSet) {
	wanted := disks.RangeOf(set)
	ready := fmt.Sprintf("%d Ready of %d wanted", set.Status.ReadyReplicas, wanted.End-wanted.First)
	d.seeObject(set, output.Status(set, ready))
	d.diagnoseTrash()
	if set.DeletionTimestamp != nil && len(set.Finalizers) > 0 {
		d.diagnoseFinalizers(set)
	} else {
		d.diagnoseHolders()
	}
	if d.podsErr != nil || d.Node != nil && d.Node.State == machine.Unreadable {
		d.otherwise("%s has %s. Its pods, or their nodes, could not be read.", d.Object.Noun(), ready)
	}
	d.otherwise("%s has no pod that is stuck, and %s.", d.Object.Noun(), ready)

	orphans := slices.Contains(set.Finalizers, metav1.FinalizerOrphanDependents)
	if d.sayLoss(func(c *corev1.PersistentVolumeClaim) bool { return disks.Owns(set, c) && !orphans }); len(d.Destroys) > 0 {
		d.say("The PVCs name it as their owner. A delete with --cascade=orphan leaves them, and its pods.")
	}
	d.answerDelete(set)
	if disks.DeletesWhenScaled(set) && wanted.End > wanted.First && set.DeletionTimestamp == nil {
		d.say("It has whenScaled: Delete, so scaling it down deletes the PVCs of each pod that goes.")
		d.ask(scaleToNone(set))
	}
	d.answerFinalizers(set)
}

// sayLoss says which disks a delete of the object would destroy, given which of its claims would go.
func (d *draft) sayLoss(goes func(*corev1.PersistentVolumeClaim) bool) {
	if d.object.GetDeletionTimestamp() != nil {
		return
	}
	deleting := "Deleting " + d.Object.Noun()
	claims, err := d.claims()
	if err != nil {
		d.say(deleting + " may destroy disks: the PVCs could not be listed.")
		return
	}
	claims = slices.DeleteFunc(claims, func(c *corev1.PersistentVolumeClaim) bool { return !disks.Live(c) })
	going := policy.AtRisk(d.view, slices.DeleteFunc(slices.Clone(claims), func(c *corev1.PersistentVolumeClaim) bool { return !goes(c) }))
	var names []string
	for _, disk := range going {
		names = append(names, disk.Claim.Name)
	}
	switch count := runbook.Count(len(going), "disk"); {
	case len(going) == 0:
		d.say(deleting + " would delete no disk.")
		return
	case slices.ContainsFunc(going, func(disk disks.Disk) bool { return disk.Volume == nil }):
		d.say(fmt.Sprintf("%s would also delete up to %s, unless they are retained: %s.", deleting, count, runbook.List(names)))
	default:
		d.say(fmt.Sprintf("%s would also delete %s: %s.", deleting, count, runbook.List(names)))
	}
	if kept := len(claims) - len(going); kept > 0 {
		d.see("disks that would be kept", fmt.Sprint(kept), time.Time{})
	}
	d.atStake(going...)
}

func (d *draft) sayClaimLoss(claim *corev1.PersistentVolumeClaim) {
	deleting := "Deleting " + d.Object.Noun()
	volume, err := d.volumeOf(claim)
	switch {
	case err != nil:
		d.say(fmt.Sprintf("%s would also delete the disk %s, unless it is retained.", deleting, claim.Spec.VolumeName))
	case !disks.Paired(claim, volume):
		d.say(deleting + " would destroy no disk: it has no volume.")
		return
	case disks.Retained(volume):
		d.say(fmt.Sprintf("%s would destroy no disk: %s is retained.", deleting, policy.DescribeDisk(volume)))
		return
	default:
		d.say(fmt.Sprintf("%s would also delete the disk %s.", deleting, policy.DescribeDisk(volume)))
	}
	d.atStake(disks.Disk{Claim: claim, Volume: volume})
}

// atStake records the disks that a delete would take, and says what would become of them.
func (d *draft) atStake(going ...disks.Disk) {
	var kept []disks.Disk
	protected := 0
	for _, disk := range going {
		d.Destroys = append(d.Destroys, kinds.RefTo(disk.Claim))
		level := d.levelOf(disk.Claim)
		if level != disks.Disposable {
			kept = append(kept, disk)
		}
		if level == disks.Protected {
			protected++
		}
	}
	switch disposable := len(going) - len(kept); {
	case d.guard.Presence == kube.NotRegistered:
		d.say("Without atmostone there is no trash, so that could not be undone.")
	case d.skipsTrash():
		d.say("While atmostone is down, that may be impossible to undo.")
	case len(kept) == 0:
		d.say("That could not be undone: a disk that is marked as disposable skips the trash.")
	case disposable > 0:
		d.say(fmt.Sprintf("Disks that are marked as disposable skip the trash: here, %d of %d. As for the rest:", disposable, len(going)),
			policy.DescribeFate(kept, d.config.Retention(), d.now))
	default:
		d.say(policy.DescribeFate(kept, d.config.Retention(), d.now))
	}
	if protected > 0 {
		d.see("protected disks", fmt.Sprintf("%d of %d", protected, len(going)), time.Time{})
	}
}

// levelOf leaves out the label of a namespace that cannot be read, which the report says.
func (d *draft) levelOf(claim *corev1.PersistentVolumeClaim) disks.Level {
	namespace, isObject := d.object.(*corev1.Namespace)
	if !isObject {
		namespace, _ = d.view.Namespace(claim.Namespace)
	}
	return d.config.Disks.LevelOf(claim, namespace, nil)
}

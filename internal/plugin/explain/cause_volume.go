package explain

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

func (d *draft) explainClaim(claim *corev1.PersistentVolumeClaim) {
	d.seeObject(claim, output.Status(claim, claim.Status.Phase))
	volume, _ := d.volumeOf(claim)
	d.explainStorage(claim, volume, string(claim.Status.Phase))
}

func (d *draft) explainVolume(volume *corev1.PersistentVolume) {
	d.seeObject(volume, output.Status(volume, volume.Status.Phase))
	var claim *corev1.PersistentVolumeClaim
	if bound := volume.Spec.ClaimRef; bound != nil {
		claim, _ = d.view.Claim(bound.Namespace, bound.Name)
	}
	if claim != nil && claim.Spec.VolumeName == volume.Name && !awaitsClaim(volume) {
		d.seeObject(claim, output.Status(claim, claim.Status.Phase))
	} else {
		switch {
		case volume.DeletionTimestamp != nil || !awaitsClaim(volume):
		case disks.Marked(volume) && disks.Retained(volume):
			d.diagnoseMarked(volume)
		default:
			d.diagnoseReleased(volume)
		}
		// A new claim may have taken the name, and its pods are not this volume's.
		claim, d.pods = nil, nil
	}
	d.explainStorage(claim, volume, string(volume.Status.Phase))
}

// explainStorage explains a claim or its volume. The one that is not the object in question may be nil.
func (d *draft) explainStorage(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume, phase string) {
	terminating := d.object.GetDeletionTimestamp() != nil
	d.diagnoseTrash()
	if phase == string(corev1.ClaimLost) || phase == string(corev1.VolumeFailed) {
		d.found(StorageFault, fmt.Sprintf("%s is %s.", d.Object.Noun(), phase))
		d.advise("Its Events say why. Deleting it brings no data back:", d.Object.Kubectl("describe"))
	}
	if slices.Contains(d.Causes, WaitsForGuard) {
		return // Every other request about it would wait too.
	}
	if terminating {
		d.diagnoseFinalizers(d.object)
		d.sayUsers()
	} else {
		d.diagnoseHolders()
	}
	d.otherwise("%s is not stuck: it is %s.", d.Object.Noun(), phase)
	if volume != nil && !slices.Contains(d.Causes, ZoneConflict) {
		d.see("disk", describeDisk(volume), time.Time{})
	}
	if claim != nil {
		switch holder := d.config.HolderOf(d.view, claim); holder.Usage {
		case policy.UsedByMember:
			d.say(fmt.Sprintf("The PVC holds the data of %s.", holder.Name))
		case policy.ScaledAway:
			d.say(fmt.Sprintf("The PVC holds the data of %s, which its StatefulSet no longer runs.", holder.Name))
		case policy.NoMember, policy.UsageUnknown:
		}
	}
	if metav1.Object(claim) == d.object && !terminating {
		d.sayClaimLoss(claim)
	}
	if terminating && volume != nil && !disks.Retained(volume) {
		text := "A delete cannot be taken back, and the disk goes with it. To keep the disk:"
		if claim != nil && d.guard.Presence != kube.NotRegistered && d.config.Retention().On() && d.levelOf(claim) != disks.Disposable &&
			!d.skipsTrash() && volume.DeletionTimestamp == nil {
			text = "A delete cannot be taken back, but the disk goes to the trash. To keep it for good:"
		}
		d.Steps = slices.Insert(d.Steps, 0, runbook.Do(text, policy.RetainCommand(volume)))
	}
	d.answerDelete(d.object)
	d.answerFinalizers(d.object)
}

// sayUsers covers the usual case, in which the finalizer is right: a healthy pod still uses the disk.
func (d *draft) sayUsers() {
	var users []string
	for _, pod := range d.pods {
		if policy.MayBeRunning(pod) && pod.DeletionTimestamp == nil {
			users = append(users, kinds.RefTo(pod).String())
		}
	}
	if len(users) > 0 {
		d.say("It is still in use by " + runbook.List(users) + ".")
	}
}

func describeDisk(volume *corev1.PersistentVolume) string {
	return fmt.Sprintf("%s, reclaim policy %s", policy.DescribeDisk(volume), volume.Spec.PersistentVolumeReclaimPolicy)
}

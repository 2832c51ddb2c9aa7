package explain

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/plugin/trash"
	marking "atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// diagnoseTrash says what the trash has to do with the object's claims. It gives the steps for the first of each cause.
func (d *draft) diagnoseTrash() {
	claims, _ := d.claims()
	if len(claims) > 0 && d.trashFault != "" {
		d.see("trash", "not read: "+d.trashFault, time.Time{})
	}
	counts := map[Cause]int{}
	for _, claim := range claims {
		cause, notice := d.noticeOf(claim)
		if cause == "" {
			continue
		}
		sentence := fmt.Sprintf("%s %s.", kinds.RefTo(claim).Noun(), notice.Detail)
		if counts[cause]++; counts[cause] > runbook.MaxListed {
			sentence = "kubectl atmostone scan lists more such PVCs."
		}
		if notice.Accepted {
			d.say(sentence)
		} else {
			d.found(cause, sentence)
		}
		for _, step := range notice.Steps {
			d.advise(step.Text, step.Commands...)
		}
	}
}

// noticeOf reads pods and volumes only for a claim that is in question.
func (d *draft) noticeOf(claim *corev1.PersistentVolumeClaim) (Cause, trash.Notice) {
	usedBy := func(scheduled bool) (used, known bool) {
		pods, err := policy.All[*corev1.Pod](d.view, kinds.Pod, claim.Namespace)
		return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
			return (pod.Spec.NodeName != "") == scheduled && slices.Contains(disks.Mounted(&pod.Spec), claim.Name)
		}), err == nil
	}
	if notice, waits := trash.WaitsForGuard(claim, d.guard); waits {
		if used, known := usedBy(true); known && !used {
			return WaitsForGuard, d.withStatus(claim, notice)
		}
	}
	if notice, wants := d.trash.WantsLocal(claim); wants {
		if used, _ := usedBy(false); used {
			return LocalVolumeInTrash, notice
		}
	}
	if len(d.trash.OldDisks(claim)) > 0 {
		volume, _ := d.volumeOf(claim)
		if notice, afresh := d.trash.NewDisk(claim, volume, d.guard, d.now); afresh {
			return NewDisk, notice
		}
	}
	return "", trash.Notice{}
}

// withStatus adds what a guard that is up says of its trash.
func (d *draft) withStatus(claim *corev1.PersistentVolumeClaim, notice trash.Notice) trash.Notice {
	switch d.trashStatus.State {
	case marking.Broken:
		notice.Detail += ", but " + d.trashStatus.Cause
	case marking.Working:
		notice.Detail = "was deleted, and waits for Kubernetes to ask atmostone again, which can now put its disk into the trash"
		notice.Steps = []runbook.Step{runbook.Do("After an outage that can take 17 minutes. Any change to the PVC makes it ask at once:",
			kinds.RefTo(claim).Kubectl("annotate", "--overwrite", "retried-at="+d.now.UTC().Format(time.RFC3339)))}
	default:
	}
	return notice
}

// trashHolds reports whether the guard would refuse to let the claim go, since it cannot put the disk into the trash.
func (d *draft) trashHolds(object metav1.Object) bool {
	claim, ok := object.(*corev1.PersistentVolumeClaim)
	if !ok || d.trashStatus.State != marking.Broken || !d.config.WaitsForTrash(claim.Namespace) {
		return false
	}
	volume, err := d.volumeOf(claim)
	if err == nil && (!disks.Paired(claim, volume) || disks.Retained(volume)) || d.levelOf(claim) == disks.Disposable {
		return false
	}
	d.say(fmt.Sprintf("%s cannot go until its disk is in the trash, but %s.", kinds.RefTo(claim).Noun(), d.trashStatus.Cause))
	return true
}

// diagnoseMarked takes a volume that is in the trash, or on its way back.
func (d *draft) diagnoseMarked(volume *corev1.PersistentVolume) {
	marks, restore := disks.MarksOf(volume), d.Object.Plugin("restore")
	if !disks.InTrash(volume) {
		d.say(fmt.Sprintf("%s is being restored from the trash, and is not bound yet.", d.Object.Noun()))
		d.advise("To finish that:", restore)
		return
	}
	d.say(fmt.Sprintf("%s is in the trash %s: %s, whose data it holds, was deleted.",
		d.Object.Noun(), trash.Until(volume, d.guard, d.now), marks.Claim.Noun()))
	if marks.Fault != nil {
		d.say("atmostone never purges it: " + marks.Fault.Error() + ".")
	}
	d.advise("To bring it back:", restore)
	d.advise("Or take it out of the trash, and keep it for good:", policy.KeepCommand(volume))
}

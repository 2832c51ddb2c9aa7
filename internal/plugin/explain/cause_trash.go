package explain

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/internal/disks"
	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/internal/kinds"
	"atmostone.io/atmostone/internal/plugin/display"
	"atmostone.io/atmostone/internal/plugin/trash"
	"atmostone.io/atmostone/internal/wording"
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
		sentence := fmt.Sprintf("%s %s.", display.Name(kinds.RefTo(claim)), notice.Detail)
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
		pods, err := facts.All[*corev1.Pod](d.facts, kinds.Pod, claim.Namespace)
		return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
			return (pod.Spec.NodeName != "") == scheduled && slices.Contains(disks.Mounted(&pod.Spec), claim.Name)
		}), err == nil
	}
	if notice, waits := trash.WaitsForGuard(claim, d.guard); waits {
		if used, known := usedBy(true); known && !used {
			return WaitsForGuard, notice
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

// diagnoseMarked takes a volume that is in the trash, or on its way back.
func (d *draft) diagnoseMarked(volume *corev1.PersistentVolume) {
	marks, restore := disks.MarksOf(volume), display.Plugin("restore", d.Object)
	if !disks.InTrash(volume) {
		d.say(fmt.Sprintf("%s is being restored from the trash, and is not bound yet.", display.Name(d.Object)))
		d.advise("To finish that:", restore)
		return
	}
	d.say(fmt.Sprintf("%s is in the trash %s: %s, whose data it holds, was deleted.",
		display.Name(d.Object), trash.Until(volume, d.guard, d.now), display.Name(marks.Claim)))
	if marks.Fault != nil {
		d.say("The guard never purges it: " + marks.Fault.Error() + ".")
	}
	d.advise("To bring it back:", restore)
	d.advise("Or take it out of the trash, and keep it for good:", wording.KeepCommand(volume))
}

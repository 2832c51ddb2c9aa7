package policy

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

// This part of the rule volume judges the requests about a volume in the trash. It reads nothing.

type trashSituation struct {
	// way is ReasonTrashPurged, ReasonTrashDeleted or ReasonTrashUpdated.
	way    Reason
	caller Caller
	due    bool
}

func (s trashSituation) table() verdict {
	switch {
	case s.way == ReasonTrashPurged && s.due:
		return admit(s.way)
	case s.way == ReasonTrashPurged:
		return denyAnyone(s.way, s.caller)
	case s.way == ReasonTrashDeleted && s.caller == Person:
		return denyUnlessAcknowledged(s.way)
	case s.way == ReasonTrashDeleted:
		return admit(s.way).because(ReasonAutomation)
	case s.caller == Person: // People set Retain to keep the disk, which changes nothing.
		return warn(s.way)
	default:
		return verdict{}
	}
}

type trashFinding struct {
	trashSituation
	hazard
	volume *corev1.PersistentVolume
}

func (in *inquiry) observeTrash(volume *corev1.PersistentVolume) finding {
	if in.request.Old == nil {
		return nil
	}
	retention, now := in.config.Disks.Trash, in.view.Now()
	f := trashFinding{trashSituation{caller: in.caller, due: retention.Due(volume, now)}, in.newHazard(DataLoss, volume), volume}
	f.installMode = true
	switch next, updates := in.request.Object.(*corev1.PersistentVolume); {
	case !updates:
		f.way, f.peopleOnly = ReasonTrashDeleted, true
	case !disks.Retained(next):
		f.way = ReasonTrashPurged
	case disks.InTrash(next) && !retention.Goes(next, now).IsZero() &&
		disks.MarksOf(next).ReclaimPolicy != corev1.PersistentVolumeReclaimRetain:
		f.way, f.volume = ReasonTrashUpdated, next
	default:
		return nil
	}
	return f
}

func (f trashFinding) describe(in *inquiry, _ verdict) (m message) {
	ref, disk, claim := kinds.RefTo(f.volume), DescribeDisk(f.volume), disks.MarksOf(f.volume).Claim
	until := "until somebody purges it"
	if goes := in.config.Disks.Trash.Goes(f.volume, in.view.Now()); !goes.IsZero() {
		until = "until " + goes.UTC().Format(time.RFC3339)
	}
	switch f.way {
	case ReasonTrashUpdated:
		m.add(fmt.Sprintf("pv %s is in atmostone's trash %s. Its disk is then destroyed, although its reclaim policy is Retain.",
			ref, until), "To keep it for good: "+KeepCommand(f.volume).String())
	case ReasonTrashPurged:
		m.add(fmt.Sprintf("Changing the reclaim policy of pv %s destroys the disk %s at once.", ref, disk),
			fmt.Sprintf("It holds the data of the deleted pvc %s, and is in atmostone's trash %s.", claim, until))
		m.advise("The safe way: leave it there, unless you know that nobody needs it:", ref.Kubectl("describe"))
	default:
		m.add(fmt.Sprintf("Deleting pv %s leaves the disk %s in the storage system, where nothing restores or purges it.", ref, disk),
			fmt.Sprintf("It holds the data of the deleted pvc %s, and is in atmostone's trash %s.", claim, until))
		m.advise("The safe way: leave it there, or destroy the disk together with its volume:",
			ref.Plugin("purge"))
	}
	return m
}

package policy

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// DescribeFate says what becomes of disks whose claims are deleted. It gives the shortest time for which one is kept.
func DescribeFate(going []disks.Disk, retention disks.Retention, now time.Time) string {
	least := retention.Max
	for _, disk := range going {
		if disk.Volume == nil {
			least = retention.Min
		} else {
			least = min(least, retention.For(disk.Volume, now))
		}
	}
	subject := "The disk"
	if len(going) > 1 {
		subject = "Each disk"
	}
	if !retention.On() {
		return subject + " is destroyed for good, since the trash is off."
	}
	return fmt.Sprintf("%s stays in the trash for at least %s.", subject, runbook.Age(least))
}

// restoreHint is one line on how to get the disks back.
func restoreHint(going []disks.Disk) string {
	first := going[0].Claim
	switch {
	case len(going) == 1:
		return "To bring it back: " + kinds.RefTo(first).Plugin("restore").String()
	case slices.ContainsFunc(going, func(d disks.Disk) bool { return d.Claim.Namespace != first.Namespace }):
		return "To find them, and bring them back: " + runbook.Kubectl("", "atmostone", "trash").String()
	}
	return "To bring them back: " + kinds.Namespace.Ref("", first.Namespace).Plugin("restore").String()
}

// KeepCommand returns the command that takes a volume out of the trash, and leaves it retained.
func KeepCommand(volume *corev1.PersistentVolume) runbook.Command {
	return kinds.RefTo(volume).Kubectl("label", disks.TrashLabel+"-")
}

// DoctorCommand returns the command that says what is wrong with the guard.
func DoctorCommand() runbook.Command {
	const registrations = "validatingwebhookconfigurations.admissionregistration.k8s.io"
	return runbook.Kubectl("", "atmostone", "doctor").Needing(runbook.Right{Verb: "get", Resource: registrations, Name: "atmostone"})
}

// keepPatch also removes the label, since a mark may have been written before the claim was held back.
const keepPatch = `{"metadata":{"labels":{"` + disks.TrashLabel + `":null}},"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`

// Unblock gives the ways out for a claim that waits for the guard. A pasted block goes on after a command that failed,
// so the label is a step of its own.
func Unblock(claim *corev1.PersistentVolumeClaim) []runbook.Step {
	return []runbook.Step{
		runbook.Do("The safe way: fix the guard. Kubernetes then finishes the delete by itself:", DoctorCommand()),
		runbook.Do("Or, if the disk matters, retain it:", kinds.Volume.Ref("", claim.Spec.VolumeName).Kubectl("patch", "-p", keepPatch)),
		runbook.Do("Then let the PVC go without the trash. Its disk is destroyed unless it is retained:",
			kinds.RefTo(claim).Kubectl("label", "--overwrite", disks.ProtectLabel+"=false")),
	}
}

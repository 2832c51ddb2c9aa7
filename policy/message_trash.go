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
		return subject + " is then destroyed for good, since atmostone's trash is off."
	}
	return fmt.Sprintf("%s then goes to atmostone's trash, and can be restored for at least %s.", subject, runbook.Age(least))
}

// describeWorth gives what shows a person that they are in the wrong cluster: how large the disks are, and how old.
func describeWorth(going []disks.Disk, now time.Time) string {
	var bytes int64
	var oldest time.Duration
	atLeast := ""
	for _, disk := range going {
		if disk.Volume == nil {
			atLeast = "at least "
			continue
		}
		bytes, oldest = bytes+disk.Volume.Spec.Capacity.Storage().Value(), max(oldest, now.Sub(disk.Volume.CreationTimestamp.Time))
	}
	switch {
	case bytes == 0:
		return ""
	case len(going) == 1:
		return fmt.Sprintf("The disk's size is %s, and it is %s old.", runbook.Size(bytes), runbook.Age(oldest))
	}
	return fmt.Sprintf("The disks total %s%s, and the oldest is %[1]s%[3]s old.", atLeast, runbook.Size(bytes), runbook.Age(oldest))
}

// The lasting remedies for deletes of disks that are routine.
const (
	makeDisposable = "If such deletes are routine and the data never matters, give the namespace the label " + disks.ProtectLabel +
		"=false, or list it in atmostone's setting disks.disposable.namespaces. Its disks then skip the trash."
	endProtection = "If such deletes are routine, end the protection. It comes from the label " + disks.ProtectLabel +
		"=true on the PVC or its namespace, or from atmostone's setting disks.protected."
)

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
		runbook.Do("The safe way: wait until atmostone works again, and Kubernetes finishes the delete. To see what is wrong:",
			DoctorCommand()),
		runbook.Do("Or, if the disk matters, retain it:", kinds.Volume.Ref("", claim.Spec.VolumeName).Kubectl("patch", "-p", keepPatch)),
		runbook.Do("Then let the PVC go without the trash. Its disk is destroyed unless it is retained:",
			kinds.RefTo(claim).Kubectl("label", "--overwrite", disks.ProtectLabel+"=false")),
	}
}

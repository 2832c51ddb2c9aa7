package explain

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// awaitsClaim reports whether the volume has lost its claim, or is reserved for one by name.
func awaitsClaim(volume *corev1.PersistentVolume) bool {
	ref, phase := volume.Spec.ClaimRef, volume.Status.Phase
	return ref != nil && (phase == corev1.VolumeReleased || phase == corev1.VolumeAvailable && ref.UID == "")
}

// diagnoseReleased gives the way to bind a volume to its member again. A pasted block goes on after a
// command that failed, so whatever makes a later one safe is a round of its own.
func (d *draft) diagnoseReleased(volume *corev1.PersistentVolume) {
	ref := kinds.Claim.Ref(volume.Spec.ClaimRef.Namespace, volume.Spec.ClaimRef.Name)
	again := d.Object.Plugin("explain")
	// Clearing the whole claimRef would offer the disk to any claim in the cluster.
	reserve := d.Object.Kubectl("patch", "--type=merge", "-p", `{"spec":{"claimRef":{"uid":null,"resourceVersion":null}}}`)
	if volume.Spec.ClaimRef.UID == "" {
		d.say(fmt.Sprintf("%s is reserved for %s, and is not bound to it yet.", d.Object.Noun(), ref.Noun()))
	} else {
		d.say(fmt.Sprintf("%s is Released: %s, whose data it holds, was deleted.", d.Object.Noun(), ref.Noun()))
	}
	claim, err := d.view.Claim(ref.Namespace, ref.Name)
	switch {
	case !disks.Retained(volume):
		d.say("It is not retained, so its disk may be destroyed at any moment.")
		d.advise("To keep the disk, if it is not too late, retain it and ask again:", policy.RetainCommand(volume), again)
		return
	case err != nil:
		return
	case claim == nil:
		d.advise("To bind it again, reserve it for the next PVC of that name:", reserve)
		d.advise(fmt.Sprintf("Then bring back the StatefulSet, or whatever else makes %s. It must ask for %s.",
			ref.Noun(), policy.Offered(volume)))
		return
	case !disks.Fits(claim, volume):
		d.say(fmt.Sprintf("A new PVC has that name, and this volume cannot serve it: it must ask for %s.", policy.Offered(volume)))
		d.advise("Make the StatefulSet's volumeClaimTemplates, or whatever else makes that PVC, ask for that. " +
			"Otherwise copy the data across.")
		return
	case claim.Spec.VolumeName == "" || claim.Spec.VolumeName == volume.Name:
		d.advise("To bind it to the new PVC of that name, which is not bound yet:", reserve, ref.Kubectl("get"))
		return
	}

	d.say(fmt.Sprintf("A new PVC has that name, with the volume %s. What was written there does not move to this disk.",
		claim.Spec.VolumeName))
	switch newer, err := d.volumeOf(claim); {
	case err != nil || d.podsErr != nil:
	case newer != nil && !disks.Retained(newer):
		d.advise("To bind it again, first keep the newer disk too, then ask again:", policy.RetainCommand(newer), again)
	default:
		commands := []runbook.Command{reserve, ref.Kubectl("delete", "--wait=false")}
		for _, pod := range d.pods {
			commands = append(commands, kinds.RefTo(pod).Kubectl("delete"))
		}
		d.advise("To bind it again, reserve it, and delete the new PVC and its pod. "+
			"A StatefulSet creates both again; any other PVC is yours to create:", commands...)
		d.advise("Check that the PVC is Bound to "+volume.Name+":", ref.Kubectl("get"))
	}
}

// volumeOf returns nil for a claim that has none.
func (d *draft) volumeOf(claim *corev1.PersistentVolumeClaim) (*corev1.PersistentVolume, error) {
	if claim.Spec.VolumeName == "" {
		return nil, nil
	}
	return d.view.Volume(claim.Spec.VolumeName)
}

package policy

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/runbook"
)

// The verdicts on a person's delete of a member's bound claim, or of the volume bound to it.
var (
	//                              plain, with ack-data-loss-risk
	diskWouldBeDeleted   = verdict{Deny, Warn}
	diskIsRetained       = verdict{Warn, Warn}
	ordinalIsScaledAway  = verdict{Warn, Warn}
	namespaceHoldsClaims = verdict{Warn, Warn}
)

// checkVolume guards a member's disk. Claim protection does not: it ignores a pod that has no node.
func checkVolume(in *inquiry) *hazard {
	object, ok := deleted[metav1.Object](in.request)
	if !ok || in.caller != Person || object.GetDeletionTimestamp() != nil {
		return nil
	}
	switch object := object.(type) {
	case *corev1.PersistentVolumeClaim:
		return in.claimDeleted(object)
	case *corev1.PersistentVolume:
		return in.volumeDeleted(object)
	case *corev1.Namespace:
		return in.namespaceDeleted(object)
	}
	return nil
}

func (in *inquiry) claimDeleted(claim *corev1.PersistentVolumeClaim) *hazard {
	if claim.Spec.VolumeName == "" {
		return nil
	}
	volume, err := in.facts.Volume(claim.Spec.VolumeName)
	if err != nil {
		// With no reclaim policy, the stand-in is judged as a disk that would be deleted.
		volume = &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName}}
	}
	if volume == nil {
		return nil
	}
	return in.diskAtRisk(claim, in.config.HolderOf(in.facts, claim), volume)
}

func (in *inquiry) volumeDeleted(volume *corev1.PersistentVolume) *hazard {
	bound := volume.Spec.ClaimRef
	if bound == nil {
		return nil
	}
	claim, err := in.facts.Claim(bound.Namespace, bound.Name)
	if err != nil {
		return in.diskAtRisk(volume, ClaimHolder{Tie: TieUnknown}, volume)
	}
	// A released volume still names its old claim, and a new claim may have taken that name.
	if claim == nil || claim.Spec.VolumeName != volume.Name {
		return nil
	}
	return in.diskAtRisk(volume, in.config.HolderOf(in.facts, claim), volume)
}

func (in *inquiry) diskAtRisk(object metav1.Object, holder ClaimHolder, volume *corev1.PersistentVolume) *hazard {
	if holder.Tie == TieNone {
		return nil
	}
	h := &hazard{object: object, ack: in.acknowledgement(object), peopleOnly: true}
	ref, whose := RefTo(object), "the data of "+holder.Name
	if holder.Tie == TieUnknown {
		whose = "what may be a member's data"
	}
	deleting := fmt.Sprintf("Deleting %s %s", ref.Resource(), ref)
	switch {
	case volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain:
		h.reason, h.verdict = ReasonDiskRetained, diskIsRetained
		h.say(fmt.Sprintf("%s lets go of %s. The disk %s is retained.", deleting, whose, Disk(volume)))
		return h
	case holder.Tie == TieScaledAway:
		h.reason, h.verdict = ReasonScaledAway, ordinalIsScaledAway
		h.say(fmt.Sprintf("%s destroys %s, which its set has scaled away.", deleting, whose))
		return h
	}
	h.reason, h.verdict = ReasonDiskDeleted, diskWouldBeDeleted
	h.say(fmt.Sprintf("%s could destroy %s for good: the disk %s goes with it.", deleting, whose, Disk(volume)))
	retain := "The safe way: keep the disk, then repeat the delete:"
	if holder.Pod != nil {
		if zone, ok := in.facts.ZoneConflict(holder.Pod, volume); ok {
			h.say(zone.Facts...)
			h.safeWay, retain = zone.Steps, "To start the pod afresh elsewhere and keep the old disk, then repeat the delete:"
		}
	}
	h.advise(retain, RetainCommand(volume))
	return h
}

// RetainCommand returns the command after which the disk outlives its claim and its volume.
func RetainCommand(volume *corev1.PersistentVolume) string {
	return RefTo(volume).Kubectl("patch", "-p", `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)
}

func (in *inquiry) namespaceDeleted(namespace *corev1.Namespace) *hazard {
	claims, err := list[*corev1.PersistentVolumeClaim](in.facts, Question{Topic: TopicClaims, Namespace: namespace.Name})
	var held []string
	if len(claims) > 0 {
		claimants := in.config.claimants(in.facts, namespace.Name)
		for _, claim := range claims {
			if claim.Spec.VolumeName != "" && claimants.holderOf(claim).Tie != TieNone {
				held = append(held, claim.Name)
			}
		}
	}
	h := &hazard{reason: ReasonNamespaceDeleted, verdict: namespaceHoldsClaims, object: namespace}
	switch {
	case err != nil:
		h.say(fmt.Sprintf("Deleting namespace %s deletes its claims, which may hold members' data.", namespace.Name))
	case len(held) > 0:
		h.say(fmt.Sprintf("Deleting namespace %s deletes %s with members' data: %s.",
			namespace.Name, runbook.Count(len(held), "claim"), runbook.List(held)))
	default:
		return nil
	}
	return h
}

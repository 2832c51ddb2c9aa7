package explain

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/disks"
	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/internal/kinds"
	"atmostone.io/atmostone/internal/machine"
	"atmostone.io/atmostone/internal/plugin/display"
	"atmostone.io/atmostone/internal/wording"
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
	case *corev1.PersistentVolumeClaim:
		claims = append(claims, object)
	case *corev1.PersistentVolume:
		if ref := object.Spec.ClaimRef; ref != nil {
			if claim, _ := s.facts.Claim(ref.Namespace, ref.Name); claim != nil && claim.Spec.VolumeName == object.Name {
				claims = append(claims, claim)
			}
		}
	case *corev1.Namespace:
		claims, err = facts.All[*corev1.PersistentVolumeClaim](s.facts, kinds.Claim, object.Name)
	case *appsv1.StatefulSet:
		claims, err = facts.All[*corev1.PersistentVolumeClaim](s.facts, kinds.Claim, object.Namespace)
		claims = slices.DeleteFunc(claims, func(c *corev1.PersistentVolumeClaim) bool {
			return !disks.Names(object, c.Name) && !disks.Owns(object, c)
		})
	}
	return claims, err
}

func (d *draft) explainSet(set *appsv1.StatefulSet) {
	wanted := disks.RangeOf(set)
	ready := fmt.Sprintf("%d Ready of %d wanted", set.Status.ReadyReplicas, wanted.End-wanted.First)
	d.seeObject(set, phase(set, ready))
	d.diagnoseRefused()
	if set.DeletionTimestamp != nil && len(set.Finalizers) > 0 {
		d.diagnoseFinalizers(set)
	} else {
		d.diagnoseHolders()
	}
	if d.podsErr != nil || d.Node != nil && d.Node.State == machine.Unreadable {
		d.otherwise("%s has %s. Its pods, or their nodes, could not be read.", display.Name(d.Object), ready)
	}
	d.otherwise("%s has no pod that is stuck, and %s.", display.Name(d.Object), ready)

	orphans := slices.Contains(set.Finalizers, metav1.FinalizerOrphanDependents)
	if d.sayLoss(func(c *corev1.PersistentVolumeClaim) bool { return disks.Owns(set, c) && !orphans }); len(d.Destroys) > 0 {
		d.say("Those claims name it as their owner. A delete with --cascade=orphan leaves them, and its pods.")
	}
	d.answerDelete(set)
	if disks.DeletesWhenScaled(set) && wanted.End > wanted.First && set.DeletionTimestamp == nil {
		d.say("It has whenScaled: Delete, so scaling it down deletes the claims of each pod that goes.")
		d.ask(scaleToNone(set))
	}
	d.answerFinalizers(set)
}

// sayLoss says which disks a delete of the object would destroy, given which of its claims would go.
func (d *draft) sayLoss(goes func(*corev1.PersistentVolumeClaim) bool) {
	if d.object.GetDeletionTimestamp() != nil {
		return
	}
	deleting := "Deleting " + display.Name(d.Object)
	claims, err := d.claims()
	if err != nil {
		d.say(deleting + " may destroy disks: the claims could not be listed.")
		return
	}
	claims = slices.DeleteFunc(claims, func(c *corev1.PersistentVolumeClaim) bool { return !disks.Live(c) })
	lost, err := disks.AtRisk(d.facts, slices.DeleteFunc(slices.Clone(claims), func(c *corev1.PersistentVolumeClaim) bool { return !goes(c) }))
	switch count, names := runbook.Count(len(lost), "disk"), runbook.List(wording.ClaimNames(lost)); {
	case len(lost) == 0:
		d.say(deleting + " would destroy no lasting disk.")
		return
	case err != nil:
		d.say(fmt.Sprintf("%s would destroy up to %s, unless they are retained, by deleting %s.", deleting, count, names))
	default:
		d.say(fmt.Sprintf("%s would destroy %s, by deleting %s.", deleting, count, names))
	}
	if kept := len(claims) - len(lost); kept > 0 {
		d.see("disks that would be kept", fmt.Sprint(kept), time.Time{})
	}
	d.atStake(lost)
}

func (d *draft) sayClaimLoss(claim *corev1.PersistentVolumeClaim) {
	deleting := "Deleting " + display.Name(d.Object)
	switch volume, err := d.volumeOf(claim); {
	case err != nil:
		d.say(fmt.Sprintf("%s would destroy the disk %s, unless it is retained.", deleting, claim.Spec.VolumeName))
	case volume == nil:
		d.say(deleting + " would destroy no disk: it has no volume.")
		return
	case disks.Retained(volume):
		d.say(fmt.Sprintf("%s would destroy no disk: %s is retained.", deleting, wording.Disk(volume)))
		return
	default:
		d.say(fmt.Sprintf("%s would destroy the disk %s.", deleting, wording.Disk(volume)))
	}
	d.atStake([]*corev1.PersistentVolumeClaim{claim})
}

// atStake records the claims whose disks a delete would destroy, and says whether anything protects them.
func (d *draft) atStake(claims []*corev1.PersistentVolumeClaim) {
	namespace, isObject := d.object.(*corev1.Namespace)
	var err error
	if !isObject {
		namespace, err = d.facts.Namespace(d.namespace())
	}
	protected := 0
	for _, claim := range claims {
		d.Destroys = append(d.Destroys, kinds.RefTo(claim))
		if disks.Lasting(claim) && disks.Protected(claim, namespace) {
			protected++
		}
	}
	if err == nil {
		d.see("label "+disks.ProtectLabel, fmt.Sprintf("protects %d of %s", protected, runbook.Count(len(claims), "disk")), time.Time{})
	}
}

// diagnoseRefused shows the claims that a controller is being refused.
func (d *draft) diagnoseRefused() {
	for _, refused := range d.refused {
		ways := wording.Refused(refused)
		d.found(RefusedClaims, ways.Facts...)
		for i, claim := range refused.Claims {
			if d.Refused = append(d.Refused, kinds.RefTo(claim)); i < wording.MaxNamed {
				d.see(display.Name(kinds.RefTo(claim)), "refused: "+wording.Why(refused.Doom), time.Time{})
			}
		}
		d.Steps, d.overrides = append(d.Steps, ways.Steps[0]), append(d.overrides, ways.Steps[1])
	}
}

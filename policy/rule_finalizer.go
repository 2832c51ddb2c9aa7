package policy

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"atmostone.io/atmostone/policy/runbook"
)

// The verdicts on an update that removes a finalizer. Automation is otherwise not judged.
var (
	//                                 plain, acknowledged
	personOnRunningMember  = verdict{Deny, Warn} // admitted where the node is Fenced or Gone
	personOnStoppedMember  = verdict{Warn, Warn}
	personOnOtherObject    = verdict{Deny, Warn}  // a Node, a Namespace, a claim or a volume
	automationFreesNameNow = verdict{Deny, Admit} // admitted where the node is Ready, Fenced or Gone
)

// checkFinalizer guards the cleanup that a finalizer stands for.
func checkFinalizer(in *inquiry) *hazard {
	old, object, ok := updated[metav1.Object](in.request)
	if !ok {
		return nil
	}
	removed := removedFinalizers(old, object)
	if len(removed) == 0 {
		return nil
	}
	var h *hazard
	switch old := old.(type) {
	case *corev1.Pod:
		h = in.podFinalizer(old, len(object.GetFinalizers()) == 0)
	case *corev1.Node, *corev1.Namespace, *corev1.PersistentVolumeClaim, *corev1.PersistentVolume:
		h = in.objectFinalizer(old)
	}
	if h == nil {
		return nil
	}
	h.finalizers, h.peopleOnly = removed, in.caller == Person
	for _, finalizer := range removed[:min(len(removed), runbook.MaxListed)] {
		h.say(DescribeFinalizer(finalizer))
	}
	return h
}

// Finalizers returns an object's finalizers, with those in a namespace's spec.
func Finalizers(object metav1.Object) []string {
	all := object.GetFinalizers()
	if namespace, ok := object.(*corev1.Namespace); ok {
		all = slices.Concat(all, specFinalizers(namespace))
	}
	return all
}

func specFinalizers(namespace *corev1.Namespace) []string {
	var all []string
	for _, finalizer := range namespace.Spec.Finalizers {
		all = append(all, string(finalizer))
	}
	return all
}

func removedFinalizers(old, object metav1.Object) []string {
	removed := missing(old.GetFinalizers(), object.GetFinalizers())
	if old, namespace, ok := updated[*corev1.Namespace](Request{Old: old, Object: object}); ok {
		removed = append(removed, missing(specFinalizers(old), specFinalizers(namespace))...)
	}
	return removed
}

// missing returns what is in before and not in after, once each.
func missing(before, after []string) []string {
	if len(before) == 0 {
		return nil
	}
	return sets.List(sets.New(before...).Delete(after...))
}

func (in *inquiry) podFinalizer(pod *corev1.Pod, last bool) *hazard {
	freesName := last && AwaitsOnlyFinalizers(pod)
	switch {
	case !in.config.IsMember(pod), in.caller == Automation && (!MayBeRunning(pod) || !freesName):
		return nil
	case !MayBeRunning(pod):
		h := &hazard{reason: ReasonFinalizerRemoved, verdict: personOnStoppedMember, object: pod}
		h.say(fmt.Sprintf("%s is not running, but removing its finalizer skips a controller's cleanup.", RefTo(pod)))
		return h
	}
	h := in.memberAtRisk(ReasonFinalizerRemoved, pod)
	switch {
	case h.node.State.Stopped():
		return h
	case in.caller == Person:
		h.verdict = personOnRunningMember
	case h.node.State == Ready:
		h.verdict, h.waiver = alwaysAdmit, ReasonAutomation
	default:
		h.verdict = automationFreesNameNow
	}
	if freesName {
		h.say(fmt.Sprintf("Removing its last finalizer frees the name now, and could start a second %s on the same data.", pod.Name))
	} else {
		h.say("Removing its finalizer skips a controller's cleanup, and does not stop the pod.")
	}
	if h.node.State == Ready {
		adviseController(h)
	}
	return h
}

func (in *inquiry) objectFinalizer(object metav1.Object) *hazard {
	if in.caller != Person {
		return nil
	}
	h := &hazard{reason: ReasonFinalizerRemoved, verdict: personOnOtherObject, object: object, ack: in.acknowledgement(object)}
	ref := RefTo(object)
	h.say(fmt.Sprintf("Removing a finalizer from %s %s skips the cleanup that it stands for.", ref.Resource(), ref))
	h.say(in.facts.LeftBehind(object)...)
	adviseController(h)
	if namespace, ok := object.(*corev1.Namespace); ok && DiscoveryFails(namespace) {
		h.advise("An API that does not answer holds up every namespace. Mend or delete the one that is not Available:",
			runbook.Kubectl("", "get", "apiservices"))
	}
	return h
}

func adviseController(h *hazard) {
	h.advise("The safe way: look at that controller first. It removes the finalizer once its work is done:",
		RefTo(h.object).Kubectl("describe"))
}

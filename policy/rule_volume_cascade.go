package policy

import (
	"cmp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

// This part of the rule volume judges the requests after which a controller deletes claims.

type cascadeSituation struct {
	// way is what is deleted, or how far a set is scaled.
	way    Reason
	caller Caller
	// ofSet means that the request is about a set. Refusing that of a helm uninstall would come too late for the rest.
	ofSet bool
	// protected means that one of the disks is, or may be.
	protected bool
}

func (s cascadeSituation) table() verdict {
	switch {
	case s.caller == Automation && s.way == ReasonScaledDown:
		return verdict{}
	case s.protected:
		return denyUnlessAcknowledged(s.way)
	case s.caller == Automation:
		return admit(s.way).because(ReasonAutomation)
	case s.ofSet:
		return warn(s.way)
	default:
		return denyUnlessAcknowledged(s.way)
	}
}

type cascadeFinding struct {
	cascadeSituation
	hazard
	// going are the disks that the request would take, and protectedCount how many of them are protected.
	going          []disks.Disk
	protectedCount int
	// unacknowledged are the claims that stand in the way.
	unacknowledged []*corev1.PersistentVolumeClaim
	// unlisted means that a read failed, so that there is no telling which claims would go.
	unlisted bool
}

func (in *inquiry) observeNamespaceDelete(namespace *corev1.Namespace) finding {
	if in.request.User == NamespaceController {
		return nil
	}
	return in.observeCascade(ReasonNamespaceDeleted, namespace, func(*corev1.PersistentVolumeClaim) bool { return true }, nil)
}

// observeOwner takes a request about a set, a data owner or its CRD.
func (in *inquiry) observeOwner(object metav1.Object) finding {
	// Once a namespace is being emptied, a refusal would save nothing and leave it Terminating.
	if in.request.User == NamespaceController {
		return nil
	}
	if in.request.Operation == admissionv1.Update {
		return in.observeScale()
	}
	ref := kinds.RefTo(object)
	entry, listed := disks.OwnerOfKind(in.config.DataOwners, ref.APIVersion, ref.Kind)
	_, isSet := object.(*appsv1.StatefulSet)
	crd, isCRD := object.(*kinds.CustomResourceDefinition)
	switch {
	case in.request.Operation != admissionv1.Delete:
		return nil
	case isCRD:
		return in.observeCRDDelete(crd)
	case !isSet && !listed, in.caller == Automation && object.GetLabels()[entry.RoutineWith] != "":
		return nil
	}
	goes := disks.Selected(entry, object)
	if in.request.orphans() {
		if entry.Claims == "" {
			return nil
		}
		return in.observeCascade(ReasonOwnerDeleted, object, goes, nil)
	}
	var sets []*appsv1.StatefulSet
	var err error
	if !isSet {
		in.view.prefetch(Query{Kind: kinds.Claim, Namespace: ref.Namespace})
		sets, err = in.config.setsIn(in.view, ref.Namespace)
	}
	owned := disks.Dependents(sets, func(o metav1.OwnerReference) bool { return o.UID == ref.UID })
	return in.observeCascade(ReasonOwnerDeleted, object, func(c *corev1.PersistentVolumeClaim) bool { return owned(c) || goes(c) }, err)
}

// observeCRDDelete looks in every namespace, since the objects of a deleted CRD reach no webhook.
func (in *inquiry) observeCRDDelete(crd *kinds.CustomResourceDefinition) finding {
	i := slices.IndexFunc(in.config.DataOwners, func(o disks.Owner) bool { return o.Resource == crd.Name })
	if i < 0 {
		return nil
	}
	entry := in.config.DataOwners[i]
	in.view.prefetch(Query{Kind: kinds.Claim})
	in.view.prefetch(Query{Kind: kinds.Set})
	var objects []metav1.Object
	var unread error
	if entry.Claims != "" {
		resource := entry.GroupResource().WithVersion(crd.ServedVersion())
		objects, unread = List[metav1.Object](in.view, Query{Kind: kinds.DataOwner, Resource: resource})
	}
	sets, err := in.config.setsIn(in.view, metav1.NamespaceAll)
	err = cmp.Or(err, unread)
	owned := disks.Dependents(sets, func(o metav1.OwnerReference) bool { return groupKind(o) == entry.GroupKind() })
	goes := disks.Selected(entry, objects...)
	in.readNamespace = fromList[*corev1.Namespace](in.view, kinds.Namespace)
	return in.observeCascade(ReasonCRDDeleted, crd, func(c *corev1.PersistentVolumeClaim) bool { return owned(c) || goes(c) }, err)
}

// observeScale takes an update of a set, or of its scale, which has neither its labels nor its policy.
func (in *inquiry) observeScale() finding {
	old, set, ok := updated[*appsv1.StatefulSet](in.request)
	if from, to, scales := updated[*autoscalingv1.Scale](in.request); scales && to.Spec.Replicas < from.Spec.Replicas {
		stored, err := in.scaledSet(from)
		if stored == nil && err == nil {
			return nil
		}
		if err != nil {
			// Its claims could go, for all that the guard can tell.
			way := map[bool]Reason{true: ReasonScaledToNone, false: ReasonScaledDown}[to.Spec.Replicas == 0]
			return in.observeCascade(way, &appsv1.StatefulSet{ObjectMeta: from.ObjectMeta}, func(claim *corev1.PersistentVolumeClaim) bool {
				return strings.Contains(claim.Name, "-"+from.Name+"-")
			}, nil)
		}
		old, set, ok = stored.DeepCopy(), stored.DeepCopy(), true
		old.Spec.Replicas, set.Spec.Replicas = &from.Spec.Replicas, &to.Spec.Replicas
	}
	if !ok || !disks.DeletesWhenScaled(set) {
		return nil
	}
	before, after, way := disks.RangeOf(old), disks.RangeOf(set), ReasonScaledDown
	if !disks.DeletesWhenScaled(old) { // The new policy also takes the claims of pods that are still stopping.
		before.End = max(before.End, before.First+int(old.Status.Replicas))
	}
	switch before.Shared(after) {
	case before.End - before.First:
		return nil
	case 0:
		way = ReasonScaledToNone
	}
	return in.observeCascade(way, old, func(claim *corev1.PersistentVolumeClaim) bool {
		ordinal, named := disks.Ordinal(old, claim.Name)
		return named && before.Has(ordinal) && !after.Has(ordinal)
	}, nil)
}

// scaledSet finds the set behind a scale, which has its UID and not its kind.
func (in *inquiry) scaledSet(scale *autoscalingv1.Scale) (*appsv1.StatefulSet, error) {
	for _, kind := range []*kinds.Kind{kinds.Set, kinds.KruiseSet} {
		if set, err := Get[*appsv1.StatefulSet](in.view, kind, scale.Namespace, scale.Name); err != nil ||
			set != nil && set.UID == scale.UID {
			return set, err
		}
	}
	return nil, nil
}

// observeCascade sorts the claims that would go with the object. An error means that goes may miss some.
func (in *inquiry) observeCascade(way Reason, object metav1.Object, goes func(*corev1.PersistentVolumeClaim) bool, missed error) finding {
	f := cascadeFinding{cascadeSituation: cascadeSituation{way: way, caller: in.caller}, hazard: hazard{object: object}}
	_, f.ofSet = object.(*appsv1.StatefulSet)
	if f.table() == (verdict{}) {
		return nil
	}
	claims, err := All[*corev1.PersistentVolumeClaim](in.view, kinds.Claim, homeNamespace(object))
	if cmp.Or(err, missed) != nil {
		f.unlisted, f.protected, f.ack = true, true, in.stored(DataLoss, object)
		return f
	}
	var toRead []*corev1.PersistentVolumeClaim
	for _, claim := range claims {
		if !disks.Live(claim) || !goes(claim) || in.config.Exempt(claim.Namespace) {
			continue
		}
		switch level := in.level(claim); {
		case level == disks.Ordinary && in.caller == Automation: // It is only recorded, which is worth no read.
			f.going = append(f.going, disks.Disk{Claim: claim})
		case level != disks.Disposable:
			toRead = append(toRead, claim)
		}
	}
	if f.going = append(AtRisk(in.view, toRead), f.going...); len(f.going) == 0 {
		return nil
	}
	f.acknowledge(in)
	return f
}

// acknowledge counts only if every claim that would be refused is acknowledged. The strictest of their namespaces gives the mode.
func (f *cascadeFinding) acknowledge(in *inquiry) {
	mode := func(name string) Mode { return in.config.ModeIn(RuleVolume, in.labelsOf(name)) }
	alone := f.cascadeSituation
	for _, disk := range f.going {
		claim := disk.Claim
		f.affected = append(f.affected, kinds.RefTo(claim))
		if alone.protected = in.level(claim) == disks.Protected; alone.protected {
			f.protectedCount++
		}
		if alone.table().plain != Deny {
			continue
		}
		ack := in.storedOnClaim(claim)
		if len(f.unacknowledged) == 0 {
			f.ack = ack
		}
		if ack.State != AckValid {
			f.unacknowledged = append(f.unacknowledged, claim)
			if f.home == "" || mode(claim.Namespace) < mode(f.home) {
				f.home = claim.Namespace
			}
		}
	}
	f.protected = f.protectedCount > 0
	f.peopleOnly = !f.protected
}

package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/internal/plugin/trash"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// inspector judges one object at a time, with no I/O.
type inspector struct {
	// unread is what the rules get to see, since a scan reads only lists.
	unread *policy.View
	config policy.Config
	now    time.Time
	census kube.Census
	report *Report
	trash  trash.Contents
	// sets are by namespace, and owned are the claims that an owner's delete would take along.
	sets  map[string][]*appsv1.StatefulSet
	owned []*corev1.PersistentVolumeClaim
	// inQuestion are the claims that can be judged only beside their pods, or their volume.
	inQuestion []*corev1.PersistentVolumeClaim
	// usedOnNode and awaited are the claims of pods that have a node, and of pods that have none.
	usedOnNode, awaited map[types.NamespacedName]bool
	// ofSets is what sets were reported for.
	ofSets map[setFinding]bool
	// nodeAnnotations are those by which a tool is known, and that a Node has.
	nodeAnnotations map[string]bool
	// singleWriter are the claims that only one pod may mount.
	singleWriter map[types.NamespacedName]bool
	// oneWriter are the ReadWriteOnce claims, which the pods of one node can share.
	oneWriter sets.Set[kinds.Ref]
}

type setFinding struct {
	set  types.UID
	kind Kind
}

func newInspector(guard kube.Guard, namespace string, now time.Time) *inspector {
	return &inspector{
		unread: policy.NewView(context.Background(), policy.Unreadable(errors.ErrUnsupported), now),
		config: guard.Config, now: now, sets: map[string][]*appsv1.StatefulSet{}, ofSets: map[setFinding]bool{},
		usedOnNode: map[types.NamespacedName]bool{}, awaited: map[types.NamespacedName]bool{},
		nodeAnnotations: map[string]bool{}, singleWriter: map[types.NamespacedName]bool{}, oneWriter: sets.New[kinds.Ref](),
		report: &Report{Guard: guard, Namespace: namespace, Scanned: map[string]int{}},
	}
}

func (in *inspector) found(kind Kind, object metav1.Object, detail string, next runbook.Step) {
	in.report.Findings = append(in.report.Findings, Finding{Kind: kind, Object: kinds.RefTo(object), Detail: detail, Next: next})
}

func (in *inspector) suggest(kind Kind, object kinds.Ref, detail string, next runbook.Step) {
	in.report.Suggestions = append(in.report.Suggestions, Finding{Kind: kind, Object: object, Detail: detail, Next: next})
}

func (in *inspector) finish() *Report {
	in.managers()
	slices.SortStableFunc(in.report.Findings, func(a, b Finding) int { return cmp.Compare(a.Kind.rank(), b.Kind.rank()) })
	return in.report
}

// hazards asks the rules with no facts. The only ones that they want here would change the mode, which
// makes no difference to a finding, or find the set's acknowledgement, which ofSets covers.
func (in *inspector) hazards(object metav1.Object) []*policy.Decision {
	return policy.SpecHazards(in.config, object, in.unread)
}

func (in *inspector) node(node machine.Machine) {
	if machine.HasTaint(node.Node, corev1.TaintNodeOutOfService) {
		in.found(OutOfService, node.Node, "it "+node.Describe(in.now), output.LiftTaint(kinds.RefTo(node.Node)))
	}
	for _, tool := range config.Tools() {
		if key := tool.Scan.NodeAnnotation; node.Node.Annotations[key] != "" {
			in.nodeAnnotations[key] = true
		}
	}
	in.finalizers(node.Node)
	in.leftover(node.Node, in.config.NodeAcknowledgement(node.Node, in.now, func() machine.Observation { return node.From(machine.Lease) }))
}

func (in *inspector) set(set *appsv1.StatefulSet) {
	in.sets[set.Namespace] = append(in.sets[set.Namespace], kinds.Of(set).Slim(set).(*appsv1.StatefulSet))
	in.retention(set)
	ref := kinds.RefTo(set)
	for _, decision := range in.hazards(set) {
		if decision.Hazard == policy.ReasonAckInTemplate {
			in.ofSets[setFinding{set.UID, AckInTemplate}] = true
			in.found(AckInTemplate, set, "in spec.template.metadata.annotations", runbook.Do(
				"Take it out of the manifest. Changing the template restarts the pods:",
				ref.Kubectl("patch", "--type=merge", "-p",
					`{"spec":{"template":{"metadata":{"annotations":{"`+policy.TwoWriters.Key()+`":null}}}}}`)))
			continue
		}
		in.ofSets[setFinding{set.UID, ZeroGrace}] = true
		fix := runbook.Do("Set it to 1 or more in the manifest. Changing the template restarts the pods:",
			ref.Kubectl("patch", "--type=merge", "-p", `{"spec":{"template":{"spec":{"terminationGracePeriodSeconds":1}}}}`))
		if decision.Reason == policy.ReasonAcknowledged {
			in.suggest(ZeroGraceAccepted, ref, cmp.Or(decision.Acknowledgement.Reason, "no reason is given"), fix)
		} else {
			in.found(ZeroGrace, set, "every delete of its pods is a force delete", fix)
		}
	}
	// On a set with a grace period of 0, a valid acknowledgement is a standing choice, and not left over.
	if !in.ofSets[setFinding{set.UID, ZeroGrace}] || in.config.Acknowledgement(in.unread, policy.TwoWriters, set).State != policy.AckValid {
		in.acknowledgement(set)
	}
}

func (in *inspector) pod(pod *corev1.Pod) {
	for _, claim := range disks.Mounted(&pod.Spec) {
		if name := (types.NamespacedName{Namespace: pod.Namespace, Name: claim}); pod.Spec.NodeName == "" {
			in.awaited[name] = true
		} else {
			in.usedOnNode[name] = true
		}
	}
	in.finalizers(pod)
	var set types.UID
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		set = owner.UID
	}
	if !in.ofSets[setFinding{set, AckInTemplate}] {
		in.acknowledgement(pod)
	}
	if in.config.Exempt(pod.Namespace) {
		return
	}
	if !in.config.IsMember(pod) {
		in.otherPod(pod)
		return
	}
	if node := in.census.Nodes[pod.Spec.NodeName]; node.State.Troubled() && policy.MayBeRunning(pod) {
		in.found(SilentMember, pod, "on "+node.Name+", which "+node.Describe(in.now), runbook.Do(
			"See what is known, and the safe way out:",
			kinds.Node.Ref("", node.Name).Plugin("explain")))
	}
	if !in.ofSets[setFinding{set, ZeroGrace}] && len(in.hazards(pod)) > 0 {
		in.found(ZeroGrace, pod, "every delete of it is a force delete", runbook.Do(
			"A pod's own spec cannot be changed: fix whatever creates it, and replace the pod while its node is Ready."))
	}
}

// otherPod looks at one that is not a member. Forcing it hands a ReadWriteOncePod claim to a second pod.
func (in *inspector) otherPod(pod *corev1.Pod) {
	if !in.config.HasMarker(policy.GuardLabel) {
		return // The label would do nothing.
	}
	for _, claim := range disks.Mounted(&pod.Spec) {
		if in.singleWriter[types.NamespacedName{Namespace: pod.Namespace, Name: claim}] && policy.MayBeRunning(pod) {
			in.suggest(UnguardedDisk, kinds.RefTo(pod),
				"a force delete would give its ReadWriteOncePod PVC "+claim+" to a second pod", runbook.Do(
					"Add the label "+policy.GuardLabel+"=true to its template. For the pod that runs now:",
					kinds.RefTo(pod).Kubectl("label", policy.GuardLabel+"=true")))
		}
	}
}

func (in *inspector) claim(claim *corev1.PersistentVolumeClaim) {
	if !disks.Live(claim) || len(in.trash.OldDisks(claim)) > 0 {
		in.inQuestion = append(in.inQuestion, claim.DeepCopy())
	}
	if disks.Live(claim) && len(claim.OwnerReferences) > 0 && in.config.Disks.OwnLevel(claim) != disks.Disposable &&
		!in.config.Exempt(claim.Namespace) {
		in.owned = append(in.owned, kinds.Claim.Slim(claim).(*corev1.PersistentVolumeClaim))
	}
	in.acknowledgement(claim)
	if claim.Status.Phase == corev1.ClaimLost {
		in.found(LostClaim, claim, "its volume "+claim.Spec.VolumeName+" is gone, or is bound to another PVC", runbook.Do(
			"See what became of the disk:", kinds.RefTo(claim).Plugin("explain")))
	}
	if in.config.MeantForOneWriter(claim) {
		in.oneWriter.Insert(kinds.Claim.Ref(claim.Namespace, claim.Name))
	}
	if slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) {
		in.singleWriter[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}] = true
	}
}

func (in *inspector) namespace(namespace *corev1.Namespace) {
	in.object(namespace)
	// A terminating namespace needs this one until it is empty.
	if namespace.DeletionTimestamp == nil {
		in.leftover(namespace, in.config.Acknowledgement(in.unread, policy.DataLoss, namespace), "--data-loss")
	}
}

// object inspects what every kind of object can have.
func (in *inspector) object(object metav1.Object) {
	in.finalizers(object)
	in.acknowledgement(object)
}

func (in *inspector) finalizers(object metav1.Object) {
	if finalizers := policy.Finalizers(object); len(finalizers) > 0 && policy.Overdue(object, in.now) {
		overdue := runbook.Age(in.now.Sub(object.GetDeletionTimestamp().Time))
		in.found(StuckFinalizer, object, fmt.Sprintf("%s, for %s", runbook.List(finalizers), overdue), runbook.Do(
			"See who each finalizer belongs to, and what it waits for:", kinds.RefTo(object).Plugin("explain")))
	}
}

func (in *inspector) acknowledgement(object metav1.Object) {
	in.leftover(object, in.config.Acknowledgement(in.unread, policy.RiskOf(object), object))
}

// leftover takes the flags by which ack chooses the risk.
func (in *inspector) leftover(object metav1.Object, ack policy.Acknowledgement, flags ...string) {
	if ack.State == policy.AckAbsent {
		return
	}
	detail := fmt.Sprintf("%s %s", ack.Key, ackWords[ack.State])
	if !ack.Set.IsZero() {
		detail += ", set " + runbook.Age(in.now.Sub(ack.Set)) + " ago"
	}
	in.found(LeftoverAck, object, detail, runbook.Do("Remove each one that has served its purpose:",
		ack.On.Plugin("ack", append(flags, "--remove")...)))
}

var ackWords = map[policy.AckState]string{
	policy.AckWrongValue: `is not "true"`, policy.AckInherited: "was inherited", policy.AckExpired: "has expired",
	policy.AckValid: "is in force", policy.AckNoReason: "has no reason",
}

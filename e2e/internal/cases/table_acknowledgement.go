package cases

import (
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy"
)

func acknowledgementCases() []Case {
	silent := together(unreachable, pod())
	recorded := acknowledgement.admit(policy.ReasonAckSet)
	setting := func(on string) When { return annotating(on, policy.TwoWriters.Key(), policy.AckAccepted) }
	forgotten := after(patching(podPath, `{"metadata":{"managedFields":[{}]}}`))
	copied := ackWith(podPath, policy.AckUIDKey, "some-other-pod")
	datedOld := ackWith(podPath, policy.AckTimeKey, time.Now().Add(-2*time.Hour).Format(time.RFC3339))
	copiedClaim := together(volume(corev1.PersistentVolumeReclaimDelete), after(managedBy("operator", creating(path.Dir(claimPath), func(*Scene) *corev1.PersistentVolumeClaim {
		c := &corev1.PersistentVolumeClaim{Spec: claimSpec()}
		c.Name, c.Annotations, c.Spec.VolumeName = path.Base(claimPath), map[string]string{policy.DataLoss.Key(): policy.AckAccepted}, "$ns"
		return c
	}))), bound)
	return []Case{
		{Name: "expired acknowledgement", Given: given(silent, ack(podPath), aged(podPath)), When: force, Want: denyForced, Says: says("has expired", "ack-at-most-one-risk-")},
		{Name: "expired acknowledgement, annotated again", Given: given(silent, ack(podPath), aged(podPath), ack(podPath)), When: force, Want: denyForced},
		{Name: "acknowledgement of a new pod with no managedFields", Given: given(silent, ack(podPath), forgotten), When: force, Want: forceDelete.overridden()},
		{Name: "expired acknowledgement that only its annotation dates", Given: given(silent, ack(podPath), forgotten, datedOld), When: force, Want: denyForced,
			Says: says("has expired", "atmostone.io/ack-time=")},
		{Name: "expired acknowledgement beside a new annotation", Given: given(silent, ack(podPath), datedOld, ackWith(podPath, "note", "x")), When: force,
			Want: denyForced, Says: says("--field-manager=ack-at-most-one-risk")},
		{Name: "acknowledgement that an operator copied with a claim", Given: given(copiedClaim, set()), When: deleteClaim,
			Want: volumeRule.deny(policy.ReasonDiskDeleted), Says: says("it was copied")},
		{Name: "acknowledgement inherited from a template", Given: given(unreachable, pod(annotated(acknowledged))), When: force, Want: denyForced, Says: says("it was copied")},
		{Name: "acknowledgement inherited from an operator", Given: given(unreachable, podBy("manager", instance, annotated(acknowledged))), When: force, Want: denyForced},
		{Name: "acknowledgement in a person's own manifest", Given: given(unreachable, podBy("kubectl-create", annotated(acknowledged))), When: force, Want: forceDelete.overridden()},
		{Name: "acknowledgement bound to another pod", Given: given(silent, ack(podPath), copied), When: force, Want: denyForced, Says: says("atmostone.io/ack-uid-")},
		{Name: "binding left over from another pod", Given: given(silent, copied), When: force, Want: denyForced, Closed: true},
		{Name: "acknowledgement with another value", Given: given(silent, ackWith(podPath, policy.TwoWriters.Key(), "True")), When: force, Want: denyForced, Closed: true,
			Says: says(`exactly "true"`)},
		{Name: "the volumes' acknowledgement on a pod", Given: given(silent, dataLossAck(podPath)), When: force, Want: denyForced, Closed: true},
		{Name: "expired acknowledgement on a claim", Given: given(disk, set(), dataLossAck(claimPath), aged(claimPath)), When: deleteClaim, Want: volumeRule.deny(policy.ReasonDiskDeleted)},

		{Name: "acknowledgement on a silent Node", Given: given(silent, ack(nodePath)), When: force, Want: forceDelete.overridden(), Closed: true, Says: says("since node $node")},
		{Name: "expired acknowledgement on a silent Node", Given: given(silent, ack(nodePath), aged(nodePath)), When: force, Want: denyForced, Closed: true, Says: says("has expired")},
		{Name: "acknowledgement on a Ready Node", Given: given(ready, pod(finalized), ack(nodePath)), When: clearPod, Want: denyFinalizer, Closed: true},
		{Name: "force of a pod whose namespace is gone", Given: given(silent, namespaceGone), When: force, Want: denyForced, Closed: true, Says: says("kubectl annotate node $node")},
		{Name: "force of an overdue pod whose namespace is gone", Given: given(ready, pod(), overdue, namespaceGone), When: force, Want: denyForced, Closed: true},
		{Name: "force in a terminating namespace", Given: given(silent, namespaceTerminating), When: force, Want: denyForced, Closed: true},
		{Name: "plain delete of a pod whose namespace is gone", Given: given(silent, namespaceGone), When: plainDelete},

		{Name: "acknowledgement set on a member", Given: given(silent), When: setting(podPath), Want: recorded},
		{Name: "acknowledgement in the manifest of a new member", When: creating(podsPath, newPod(annotated(acknowledged))), Want: recorded},
		{Name: "acknowledgement set on a Node", Given: given(ready), When: setting(nodePath), Want: recorded},
		{Name: "acknowledgement set on a Namespace", When: setting(namespacePath), Want: recorded},
		{Name: "acknowledgement set on a StatefulSet", Given: given(set()), When: setting(setPath), Want: recorded},
		{Name: "acknowledgement set on a claim", Given: given(disk), When: annotating(claimPath, policy.DataLoss.Key(), policy.AckAccepted), Want: recorded},
		{Name: "acknowledgement set on a volume", Given: given(disk), When: annotating(volumePath, policy.DataLoss.Key(), policy.AckAccepted), Want: recorded},
		{Name: "acknowledgement renewed", Given: given(silent, ack(podPath)), When: annotating(podPath, policy.AckTimeKey, "2030-01-01T00:00:00Z"), Want: recorded},
	}
}

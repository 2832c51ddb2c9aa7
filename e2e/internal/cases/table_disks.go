package cases

import (
	"context"
	"net/http"
	"path"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/risk"
	"atmostone.io/atmostone/policy"
)

const (
	attachmentPath = "/apis/storage.k8s.io/v1/volumeattachments/$ns"
	whenScaled     = `"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Delete"}`
)

var (
	protected = after(labelling(namespacePath, "true"))
	// Collector is the garbage collector.
	Collector = account("kube-system", "generic-garbage-collector")
)

// labelling sets the label atmostone.io/protect, or removes it for "".
func labelling(path, value string) When {
	return patching(path, `{"metadata":{"labels":{"atmostone.io/protect":`+map[bool]string{true: "null", false: strconv.Quote(value)}[value == ""]+`}}}`)
}

// owning makes the object at one path the controller of that at another.
func owning(owner, dependent string) Given {
	return func(ctx context.Context, s *Scene) error {
		object, err := s.get(ctx, owner)
		if err != nil {
			return err
		}
		reference := marshal(metav1.NewControllerRef(object, object.GroupVersionKind()))
		return after(patching(dependent, `{"metadata":{"ownerReferences":[`+reference+`]}}`))(ctx, s)
	}
}

func volumeIn(phase string) Given {
	return after(patching(volumePath+"/status", `{"status":{"phase":"`+phase+`"}}`))
}

// diskCases are the requests after which a controller would delete a claim, and those of the controllers.
func diskCases() []Case {
	deleteSet, deleteCluster, deleteNamespace := deleting(setPath, noGrace), deleting(clusterPath, noGrace), deleting(namespacePath, noGrace)
	ofSet, ofCluster := together(disk, set(), owning(setPath, claimPath)), together(disk, after(postgres("")), owning(clusterPath, claimPath))
	scaling := together(disk, set(scaled(0, 2)), after(patching(setPath, `{"spec":{`+whenScaled+`}}`)))
	toZero, firstAway := patching(setPath+"/scale", `{"spec":{"replicas":0}}`), patching(setPath, `{"spec":{"ordinals":{"start":1}}}`)
	denyOwner, denyScale := volumeRule.deny(policy.ReasonOwnerDeleted), volumeRule.deny(policy.ReasonScaledToNone)
	denyClaim, recorded := volumeRule.deny(policy.ReasonProtectedDisk), volumeRule.admit(policy.ReasonAutomation)
	cnpg := account("cnpg-system", "cnpg-manager")
	return []Case{
		{Name: "protected namespace deleted", Given: given(disk, protected), When: deleteNamespace, Want: volumeRule.deny(policy.ReasonNamespaceDeleted), Closed: true},
		{Name: "protected namespace deleted by a controller", Given: given(disk, protected), By: Controller, When: deleteNamespace,
			Want: volumeRule.deny(policy.ReasonNamespaceDeleted), Closed: true, Says: says("data-pg-0", "annotate namespace $ns ack-data-loss-risk=true")},
		{Name: "protected namespace deleted, acknowledged", Given: given(disk, protected, dataLossAck(namespacePath)), When: deleteNamespace, Want: volumeRule.overridden()},
		{Name: "protected namespace with a retained disk deleted", Given: given(retainedDisk, set(), protected), When: deleteNamespace, Closed: true},
		{Name: "namespace with a protected claim deleted", Given: given(disk, after(labelling(claimPath, "true"))), By: Controller, When: deleteNamespace,
			Want: volumeRule.deny(policy.ReasonNamespaceDeleted), PassesUnread: true},
		{Name: "unprotected namespace deleted by a controller", Given: given(ofSet), By: Controller, When: deleteNamespace},

		{Name: "set that owns a claim deleted", Given: given(ofSet), When: deleteSet, Want: volumeRule.warn(policy.ReasonOwnerDeleted), Says: says("atmostone.io/protect=true")},
		{Name: "set that owns a claim deleted by a controller", Given: given(ofSet), By: Controller, When: deleteSet},
		{Name: "set that owns a protected claim deleted", Given: given(ofSet, protected), By: Controller, When: deleteSet, Want: denyOwner, PassesUnread: true},
		{Name: "the same, acknowledged on the claim", Given: given(ofSet, protected, dataLossAck(claimPath)), By: Controller, When: deleteSet, Want: volumeRule.overridden()},
		{Name: "the same, acknowledged on the set", Given: given(ofSet, protected, dataLossAck(setPath)), When: deleteSet, Want: denyOwner, PassesUnread: true},
		{Name: "set that only names a protected claim deleted", Given: given(disk, set(), protected), When: deleteSet},
		{Name: "set orphaned by propagationPolicy", Given: given(ofSet, protected), When: deletingWith(setPath, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)})},
		{Name: "set orphaned by orphanDependents", Given: given(ofSet, protected), When: deletingWith(setPath, metav1.DeleteOptions{OrphanDependents: new(true)})},
		{Name: "set orphaned by its finalizer", Given: given(ofSet, protected, holding(setPath, metav1.FinalizerOrphanDependents)), When: deleteSet},
		{Name: "Cluster that owns a claim deleted", Given: given(ofCluster), When: deleteCluster, Want: volumeRule.warn(policy.ReasonOwnerDeleted)},
		{Name: "Cluster that owns a protected claim deleted", Given: given(ofCluster, protected), When: deleteCluster, Want: denyOwner, PassesUnread: true},
		{Name: "Cluster that owns it through a set deleted", Given: given(ofSet, after(postgres("")), owning(clusterPath, setPath), protected), When: deleteCluster,
			Want: denyOwner, PassesUnread: true},

		{Name: "set scaled to 0", Given: given(scaling), When: toZero, Want: volumeRule.warn(policy.ReasonScaledToNone)},
		{Name: "protected set scaled to 0", Given: given(scaling, protected), By: Controller, When: toZero, Want: denyScale, PassesUnread: true},
		{Name: "protected set given 0 replicas", Given: given(scaling, protected), By: Controller, When: patching(setPath, `{"spec":{"replicas":0}}`), Want: denyScale, PassesUnread: true},
		{Name: "protected set given other ordinals", Given: given(scaling, protected), When: patching(setPath, `{"spec":{"ordinals":{"start":2}}}`), Want: denyScale, PassesUnread: true},
		{Name: "protected set that keeps its claims scaled to 0", Given: given(disk, set(), protected), When: toZero},
		{Name: "protected set given whenScaled while its pod stops", When: patching(setPath, `{"spec":{`+whenScaled+`}}`), Want: denyScale, PassesUnread: true,
			Given: given(disk, set(scaled(0, 0)), after(patching(setPath+"/status", `{"status":{"replicas":1}}`)), protected)},
		{Name: "set scaled down in part", Given: given(scaling), When: firstAway, Want: volumeRule.warn(policy.ReasonScaledDown)},
		{Name: "protected set scaled down in part", Given: given(scaling, protected), When: firstAway, Want: volumeRule.warn(policy.ReasonScaledDown)},
		{Name: "protected set scaled down by an autoscaler", Given: given(scaling, protected), By: Controller, When: patching(setPath+"/scale", `{"spec":{"replicas":1}}`)},

		{Name: "protected claim of no member deleted", Given: given(disk, protected), When: deleteClaim, Want: denyClaim},
		{Name: "protected claim deleted by the collector", Given: given(disk, protected), By: Collector, When: deleteClaim, Want: denyClaim, PassesUnread: true},
		{Name: "claim with its own label deleted by the collector", Given: given(disk, after(labelling(claimPath, "true"))), By: Collector, When: deleteClaim, Want: denyClaim, Closed: true},
		{Name: "claim that opts out deleted by the collector", Given: given(disk, protected, after(labelling(claimPath, "false"))), By: Collector, When: deleteClaim, Want: recorded},
		{Name: "protected claim deleted, acknowledged on its namespace", Given: given(disk, protected, dataLossAck(namespacePath)), When: deleteClaim, Want: volumeRule.overridden()},
		{Name: "acknowledged claim deleted by the collector", Given: given(disk, protected, dataLossAck(claimPath)), By: Collector, When: deleteClaim,
			Want: volumeRule.admit(policy.ReasonAcknowledged)},
		{Name: "protected claim deleted by its operator", Given: given(ofCluster, protected), By: cnpg, When: deleteClaim, Want: volumeRule.admit(policy.ReasonTrusted)},
		{Name: "the same, once its Cluster is gone", Given: given(ofCluster, protected, after(deleteCluster)), By: cnpg, When: deleteClaim, Want: denyClaim, PassesUnread: true},
		{Name: "protected claim that a set names deleted by a controller", Given: given(disk, set(), protected), By: Controller, When: deleteClaim, Want: denyClaim, PassesUnread: true},
		{Name: "ephemeral volume deleted in a protected namespace", Given: given(disk, protected, pod(), owning(podPath, claimPath)), By: Collector, When: deleteClaim},
	}
}

// editCases are what a person does to a volume, an attachment or a label.
func editCases() []Case {
	bound := together(disk, volumeIn("Bound"))
	released := together(volume(corev1.PersistentVolumeReclaimRetain), volumeIn("Released"))
	attached := together(disk, pod(mountingClaim), after(sending(http.MethodPost, path.Dir(attachmentPath), "application/json", `{
		"metadata": {"name": "$ns", "finalizers": ["external-attacher/ebs-csi-aws-com"]},
		"spec": {"attacher": "ebs.csi.aws.com", "nodeName": "$node", "source": {"persistentVolumeName": "$ns"}}}`)))
	unbind, toDelete := patching(volumePath, `{"spec":{"claimRef":null}}`), patching(volumePath, `{"spec":{"persistentVolumeReclaimPolicy":"Delete"}}`)
	detach, denyUnbind := deleting(attachmentPath, noGrace), volumeRule.deny(policy.ReasonClaimRefChanged)
	return []Case{
		{Name: "claimRef of a member's volume removed", Given: given(bound, set()), When: unbind, Want: denyUnbind},
		{Name: "claimRef of a protected volume changed", Given: given(bound, protected), When: patching(volumePath, `{"spec":{"claimRef":{"name":"other"}}}`), Want: denyUnbind},
		{Name: "claimRef of another volume removed", Given: given(bound), When: unbind},
		{Name: "claimRef removed by a controller", Given: given(bound, protected), By: Controller, When: unbind},
		{Name: "claimRef of a Released volume cleared", Given: given(released, protected), When: unbind},
		{Name: "protected volume that is retained deleted", Given: given(retainedDisk, protected), When: deleting(volumePath, noGrace),
			Want: volumeRule.deny(policy.ReasonProtectedDisk), PassesUnread: true},
		{Name: "Released volume changed to Delete", Given: given(released), When: toDelete, Want: volumeRule.warn(policy.ReasonReleasedDiskDeleted)},
		{Name: "protected Released volume changed to Delete", Given: given(released, protected), When: toDelete,
			Want: volumeRule.deny(policy.ReasonReleasedDiskDeleted), PassesUnread: true},
		{Name: "protected Bound volume changed to Delete", Given: given(retainedDisk, volumeIn("Bound"), protected), When: toDelete},
		{Name: "the same, once its claim is being deleted", Given: given(retainedDisk, volumeIn("Bound"), after(deleteClaim), protected), When: toDelete,
			Want: volumeRule.deny(policy.ReasonReleasedDiskDeleted), PassesUnread: true},

		{Name: "attachment deleted", Given: given(unreachable, attached), When: detach, Want: volumeRule.warn(policy.ReasonDetached)},
		{Name: "protected attachment deleted", Given: given(unreachable, attached, protected), When: detach, Want: volumeRule.deny(policy.ReasonDetached), PassesUnread: true},
		{Name: "protected attachment's finalizer removed", Given: given(ready, attached, protected), When: patching(attachmentPath, clearFinalizers),
			Want: volumeRule.deny(policy.ReasonDetached), PassesUnread: true},
		{Name: "protected attachment deleted on a Fenced node", Given: given(fenced, attached, protected), When: detach},
		{Name: "protected attachment deleted once its pod is gone", Given: given(ready, attached, protected, forced), When: detach},
		{Name: "protected attachment deleted by the attach controller", Given: given(unreachable, attached, protected), By: account("kube-system", "attachdetach-controller"), When: detach},

		{Name: "namespace protected", When: labelling(namespacePath, "true"), Want: volumeRule.admit(policy.ReasonLabelSet)},
		{Name: "namespace's protection removed", Given: given(protected), By: Controller, When: labelling(namespacePath, ""), Want: volumeRule.warn(policy.ReasonLabelRemoved)},
		{Name: "claim's protection misspelt", Given: given(disk), When: labelling(claimPath, "True"), Want: volumeRule.warn(policy.ReasonLabelMisspelt), Says: says("true, false")},
		{Name: "namespace created with a misspelt label", Want: volumeRule.warn(policy.ReasonLabelMisspelt),
			When: sending(http.MethodPost, path.Dir(namespacePath), "application/json", `{"metadata":{"name":"$ns-new","labels":{"atmostone.io/protected":"true"}}}`)},
		{Name: "data loss acknowledged on a namespace", When: annotating(namespacePath, risk.DataLoss.Key(), risk.Accepted), Want: acknowledgement.admit(policy.ReasonAckSet)},
	}
}

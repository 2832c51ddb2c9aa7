package cases

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
)

// cascadeCases are the requests after which a controller would delete a claim.
func cascadeCases() []Case {
	const whenScaled = `"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Delete"}`
	deleteSet, deleteCluster, deleteNamespace := deleting(setPath, noGrace), deleting(clusterPath, noGrace), deleting(namespacePath, noGrace)
	ofSet, ofCluster := together(disk, set(), owning(setPath, claimPath)), together(disk, after(postgres("")), owning(clusterPath, claimPath))
	scaling := together(set(scaled(0, 2)), after(patching(setPath, `{"spec":{`+whenScaled+`}}`)))
	first := together(scaling, disk)
	second := together(scaling, volume(corev1.PersistentVolumeReclaimDelete), claimNamed("data-pg-1", "$ns"), after(boundTo("data-pg-1")))
	toZero, toOne := patching(setPath+"/scale", `{"spec":{"replicas":0}}`), patching(setPath+"/scale", `{"spec":{"replicas":1}}`)
	firstAway := patching(setPath, `{"spec":{"ordinals":{"start":1}}}`)
	denyNamespace, denyOwner := volumeRule.deny(policy.ReasonNamespaceDeleted), volumeRule.deny(policy.ReasonOwnerDeleted)
	denyScale, denyDown := volumeRule.deny(policy.ReasonScaledToNone), volumeRule.deny(policy.ReasonScaledDown)
	return []Case{
		{Name: "protected namespace deleted", Given: given(disk, protected), When: deleteNamespace, Want: denyNamespace, Closed: true},
		{Name: "protected namespace deleted by a controller", Given: given(disk, protected), By: Controller, When: deleteNamespace,
			Want: denyNamespace, Closed: true, Says: says("data-pg-0", "annotate namespace $ns ack-data-loss-risk=true")},
		{Name: "protected namespace deleted, acknowledged", Given: given(disk, protected, dataLossAck(namespacePath)), When: deleteNamespace,
			Want: volumeRule.overridden()},
		{Name: "protected namespace with a retained disk deleted", Given: given(retainedDisk, set(), protected),
			When: deleteNamespace, Closed: true},
		{Name: "namespace with a protected claim deleted", Given: given(disk, protectedClaim), By: Controller, When: deleteNamespace,
			Want: denyNamespace},
		{Name: "unprotected namespace deleted by a controller", Given: given(ofSet), By: Controller, When: deleteNamespace, Want: recordedDisk},
		{Name: "namespace with a member's claim deleted", Given: given(usedDisk), When: deleteNamespace,
			Want: denyNamespace, Says: says("1 PVC: data-pg-0")},
		{Name: "namespace with another claim deleted", Given: given(disk), When: deleteNamespace, Want: denyNamespace},
		{Name: "namespace with no claim deleted", When: deleteNamespace},
		{Name: "disposable namespace deleted", Given: given(usedDisk, disposable), When: deleteNamespace},
		{Name: "namespace with only scratch deleted", Given: given(disk, claimOf("v1", "Pod", "job", true)), When: deleteNamespace},

		{Name: "set that owns a claim deleted", Given: given(ofSet), When: deleteSet,
			Want: volumeRule.warn(policy.ReasonOwnerDeleted), Says: says("kubectl atmostone restore pvc/data-pg-0")},
		{Name: "set that owns a claim deleted by a controller", Given: given(ofSet), By: Controller, When: deleteSet, Want: recordedDisk},
		{Name: "set that owns a protected claim deleted", Given: given(ofSet, protected), By: Controller, When: deleteSet, Want: denyOwner},
		{Name: "the same, acknowledged on the claim", Given: given(ofSet, protected, dataLossAck(claimPath)), By: Controller,
			When: deleteSet, Want: volumeRule.overridden()},
		{Name: "the same, acknowledged on the set", Given: given(ofSet, protected, dataLossAck(setPath)), When: deleteSet,
			Want: denyOwner, PassesUnread: true},
		{Name: "the same, by the namespace controller", Given: given(ofSet, protected, namespaceTerminating), By: policy.NamespaceController,
			When: deleteSet},
		{Name: "set that only names a protected claim deleted", Given: given(disk, set(), protected), When: deleteSet},
		{Name: "set orphaned by propagationPolicy", Given: given(ofSet, protected),
			When: deletingWith(setPath, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)})},
		{Name: "set orphaned by orphanDependents", Given: given(ofSet, protected),
			When: deletingWith(setPath, metav1.DeleteOptions{OrphanDependents: new(true)})},
		{Name: "set orphaned by its finalizer", Given: given(ofSet, protected, holding(setPath, metav1.FinalizerOrphanDependents)),
			When: deleteSet},
		{Name: "Cluster that owns a claim deleted", Given: given(ofCluster), When: deleteCluster, Want: denyOwner},
		{Name: "Cluster that owns a claim deleted by a deploy tool", Given: given(ofCluster), By: flux, When: deleteCluster, Want: recordedDisk},
		{Name: "Cluster that owns a protected claim deleted", Given: given(ofCluster, protected), By: Controller, When: deleteCluster,
			Want: denyOwner},
		{Name: "Cluster that owns it through a set deleted",
			Given: given(ofSet, after(postgres("")), owning(clusterPath, setPath), protected), When: deleteCluster,
			Want: denyOwner},

		{Name: "set scaled to 0", Given: given(first), When: toZero, Want: volumeRule.warn(policy.ReasonScaledToNone)},
		{Name: "set scaled to 0 by a controller", Given: given(first), By: Controller, When: toZero, Want: recordedDisk},
		{Name: "protected set scaled to 0", Given: given(first, protected), By: Controller, When: toZero, Want: denyScale},
		{Name: "protected set given 0 replicas", Given: given(first, protected), By: Controller,
			When: patching(setPath, `{"spec":{"replicas":0}}`), Want: denyScale},
		{Name: "protected set given other ordinals", Given: given(first, protected),
			When: patching(setPath, `{"spec":{"ordinals":{"start":2}}}`), Want: denyScale},
		{Name: "protected set that keeps its claims scaled to 0", Given: given(disk, set(), protected), When: toZero},
		{Name: "protected set given whenScaled while its pod stops", When: patching(setPath, `{"spec":{`+whenScaled+`}}`), Want: denyScale,
			Given: given(disk, set(scaled(0, 0)), after(patching(setPath+"/status", `{"status":{"replicas":1}}`)), protected)},
		{Name: "set scaled down in part", Given: given(first), When: firstAway, Want: volumeRule.warn(policy.ReasonScaledDown)},
		{Name: "protected set scaled down in part", Given: given(first, protected), When: firstAway, Want: denyDown},
		{Name: "protected set scaled from 2 to 1", Given: given(second, protected), When: toOne, Want: denyDown, Says: says("1 PVC: data-pg-1")},
		{Name: "protected set scaled down by an autoscaler", Given: given(second, protected), By: Controller, When: toOne},
	}
}

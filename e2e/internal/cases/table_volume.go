package cases

import (
	"net/http"
	"path"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy"
)

// volumeCases are the requests about a volume that is not in the trash.
func volumeCases() []Case {
	deny, denyUnbind := volumeRule.deny(policy.ReasonDiskDeleted), volumeRule.deny(policy.ReasonClaimRefChanged)
	denyBroken, denyReleased := volumeRule.deny(policy.ReasonClaimRefBroken), volumeRule.deny(policy.ReasonReleasedDiskDeleted)
	rename := patching(volumePath, `{"spec":{"claimRef":{"name":"other"}}}`)
	return []Case{
		{Name: "volume of a member deleted", Given: given(usedDisk), When: deleteVolume, Want: deny},
		{Name: "volume of a member in a full zone deleted", Given: given(diskInFullZone), When: deleteVolume,
			Want: deny, Says: says("3 nodes there")},
		{Name: "volume of no member deleted", Given: given(disk), When: deleteVolume, Want: deny},
		{Name: "volume deleted, acknowledged", Given: given(usedDisk, dataLossAck(volumePath)), When: deleteVolume,
			Want: volumeRule.overridden()},
		{Name: "retained volume deleted", Given: given(retainedDisk, set()), When: deleteVolume, Want: deny},
		{Name: "volume deleted by a controller", Given: given(usedDisk), By: Controller, When: deleteVolume, Want: recordedDisk},
		{Name: "protected volume that is retained deleted", Given: given(retainedDisk, protected), When: deleteVolume, Want: denyProtected},
		{Name: "protected volume deleted by a controller", Given: given(disk, protected), By: Controller, When: deleteVolume,
			Want: denyProtected},
		{Name: "disposable volume deleted", Given: given(usedDisk, disposableClaim), When: deleteVolume},
		{Name: "released volume deleted", Given: given(releasedDisk, claim("another"), set()), When: deleteVolume},
		{Name: "released volume deleted by its provisioner", By: Controller, When: deleteVolume,
			Given: given(volume(corev1.PersistentVolumeReclaimDelete), volumeIn(corev1.VolumeReleased), protected)},

		{Name: "claimRef of a member's volume removed", Given: given(disk, set()), When: unbind, Want: denyUnbind},
		{Name: "claimRef of a protected volume removed", Given: given(disk, protected), When: unbind, Want: denyUnbind},
		{Name: "claimRef of another volume removed", Given: given(disk), When: unbind},
		{Name: "claimRef removed by a controller", Given: given(disk, protected), By: Controller, When: unbind, Want: recordedDisk},
		{Name: "claimRef applied again without its UID", Given: given(disk, protected),
			When: patching(volumePath, `{"spec":{"claimRef":{"uid":null}}}`), Want: denyUnbind},
		{Name: "claimRef of a Released volume cleared", Given: given(releasedDisk, protected), When: unbind},
		{Name: "claimRef changed to no claim", Given: given(disk), When: rename,
			Want: denyBroken, Closed: true, Says: says("would destroy the disk at once")},
		{Name: "claimRef changed to no claim by a deploy tool", Given: given(disk), By: flux, When: rename, Want: denyBroken, Closed: true},
		{Name: "claimRef given a stale UID by a controller", Given: given(disk), By: Controller,
			When: patching(volumePath, `{"spec":{"claimRef":{"uid":"stale"}}}`),
			Want: denyBroken},
		{Name: "claimRef changed to no claim, acknowledged", Given: given(disk, dataLossAck(volumePath)), When: rename,
			Want: volumeRule.overridden()},
		{Name: "claimRef of a retained volume changed to no claim", Given: given(retainedDisk), When: rename},
		{Name: "claimRef handed on by a populator", Given: given(disk, protected, claimNamed("real", "")), By: Controller,
			When: boundTo("real"), Want: recordedDisk},

		{Name: "volume created with the UID of a claim that is gone", When: savedVolume(corev1.PersistentVolumeReclaimDelete),
			Want: denyBroken, Closed: true, Says: says("take spec.claimRef.uid out")},
		{Name: "such a volume created by a deploy tool", By: flux, When: savedVolume(corev1.PersistentVolumeReclaimDelete),
			Want: denyBroken, Closed: true},
		{Name: "such a volume created by a program that counts as a person",
			When: managedBy("csi-provisioner", savedVolume(corev1.PersistentVolumeReclaimDelete)), Want: denyBroken},
		{Name: "such a volume created by a provisioner", By: Controller, When: savedVolume(corev1.PersistentVolumeReclaimDelete)},
		{Name: "such a volume created to be retained", When: savedVolume(corev1.PersistentVolumeReclaimRetain)},

		{Name: "Released volume changed to Delete", Given: given(releasedDisk), When: toDelete, Want: denyReleased, Closed: true},
		{Name: "protected Released volume changed to Delete", Given: given(releasedDisk, protected), When: toDelete, Want: denyReleased, Closed: true},
		{Name: "the same, by a controller", Given: given(releasedDisk, protected), By: Controller, When: toDelete, Want: recordedDisk},
		{Name: "disposable Released volume changed to Delete", Given: given(releasedDisk, disposable), When: toDelete, Closed: true},
		{Name: "protected Bound volume changed to Delete", Given: given(retainedDisk, protected), When: toDelete},
		{Name: "volume of a terminating claim changed to Delete", Given: given(retainedDisk, after(deleteClaim), protected), When: toDelete},
		{Name: "Bound volume whose claim is gone changed to Delete",
			Given: given(retainedDisk, after(deleteClaim), after(endClaim), protected), When: toDelete, Want: denyReleased},
	}
}

func attachmentCases() []Case {
	attachment := after(sending(http.MethodPost, path.Dir(attachmentPath), "application/json", `{
		"metadata": {"name": "$ns", "finalizers": ["external-attacher/ebs-csi-aws-com"]},
		"spec": {"attacher": "ebs.csi.aws.com", "nodeName": "$node", "source": {"persistentVolumeName": "$ns"}}}`))
	attached, ofNoMember := together(usedDisk, attachment), together(disk, pod(mountingClaim, stateless), attachment)
	detach, deny := deleting(attachmentPath, noGrace), volumeRule.deny(policy.ReasonDetached)
	return []Case{
		{Name: "member's attachment deleted", Given: given(unreachable, attached), When: detach, Want: deny},
		{Name: "attachment of no member deleted", Given: given(unreachable, ofNoMember), When: detach},
		{Name: "disposable attachment deleted", Given: given(unreachable, attached, disposable), When: detach},
		{Name: "protected attachment deleted", Given: given(unreachable, ofNoMember, protected), When: detach, Want: deny},
		{Name: "protected attachment's finalizer removed", Given: given(ready, attached, protected),
			When: patching(attachmentPath, clearFinalizers), Want: deny},
		{Name: "protected attachment deleted on a Fenced node", Given: given(fenced, attached, protected), When: detach},
		{Name: "protected attachment deleted once its pod is gone", Given: given(ready, attached, protected, forced), When: detach},
		{Name: "protected attachment deleted by the attach controller", Given: given(unreachable, attached, protected),
			By: account("kube-system", "attachdetach-controller"), When: detach},
	}
}

func labelCases() []Case {
	return []Case{
		{Name: "namespace protected", When: labelling(namespacePath, "true"), Want: volumeRule.admit(policy.ReasonLabelSet)},
		{Name: "namespace's protection removed", Given: given(protected), By: Controller, When: labelling(namespacePath, ""),
			Want: volumeRule.warn(policy.ReasonLabelRemoved)},
		{Name: "claim's protection misspelt", Given: given(disk), When: labelling(claimPath, "True"),
			Want: volumeRule.warn(policy.ReasonLabelMisspelt), Says: says("true, false")},
		{Name: "namespace created with a misspelt label", Want: volumeRule.warn(policy.ReasonLabelMisspelt),
			When: sending(http.MethodPost, path.Dir(namespacePath), "application/json", `{"metadata":{"name":"$ns-new","labels":{"atmostone.io/protected":"true"}}}`)},
		{Name: "data loss acknowledged on a namespace", When: annotating(namespacePath, policy.DataLoss.Key(), policy.AckAccepted),
			Want: acknowledgement.admit(policy.ReasonAckSet)},
	}
}

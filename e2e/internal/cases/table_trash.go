package cases

import (
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
)

// claimEndCases are the requests that remove a claim from storage, and those that come close.
func claimEndCases() []Case {
	protection := account("kube-system", "pvc-protection-controller")
	deleted := after(deleteClaim)
	going, unheld := together(disk, deleted), together(disk, after(patching(claimPath, clearFinalizers)))
	twoFinalizers := after(patching(claimPath, `{"metadata":{"finalizers":["kubernetes.io/pvc-protection","`+ownFinalizer+`"]}}`))
	return []Case{
		{Name: "claim ends", Given: given(going), By: protection, When: endClaim, Closed: true, Trashes: true},
		{Name: "claim ends through status", Given: given(going), By: Controller,
			When: patching(claimPath+"/status", clearFinalizers), Closed: true, Trashes: true},
		{Name: "protected claim ends", Given: given(going, protected), By: protection, When: endClaim, Closed: true, Trashes: true},
		{Name: "acknowledged claim ends", Given: given(going, dataLossAck(claimPath)), By: protection,
			When: endClaim, Closed: true, Trashes: true},
		{Name: "claim ends in a namespace in audit mode", Given: given(going, inMode("audit")), By: protection,
			When: endClaim, Closed: true, Trashes: true},
		{Name: "claim ends in a terminating namespace", Given: given(going, namespaceTerminating), By: protection,
			When: endClaim, Closed: true, Trashes: true},
		{Name: "claim ends after its volume was deleted", Given: given(going, after(deleteVolume)), By: protection,
			When: endClaim, Closed: true, Trashes: true},
		{Name: "claim that whenScaled has handed to its pod ends", Given: given(going, claimOf("v1", "Pod", "pg-0", true)), By: protection,
			When:   endClaim,
			Closed: true, Trashes: true},
		{Name: "claim ended by a person", Given: given(going), When: endClaim, Want: denyFinalizer, Closed: true},
		{Name: "claim ended by a person, acknowledged", Given: given(going, dataLossAck(claimPath)), When: endClaim, Want: finalizer.overridden(),
			Closed: true, Trashes: true},
		{Name: "claim with no finalizer deleted", Given: given(unheld), When: deleteClaim,
			Want: volumeRule.warn(policy.ReasonClaimDeleted), Closed: true, Trashes: true},
		{Name: "claim with no finalizer deleted by a controller", Given: given(unheld), By: Controller, When: deleteClaim,
			Want: recordedDisk, Closed: true, Trashes: true},
		{Name: "claim with no finalizer deleted with its namespace", Given: given(unheld, protected, namespaceTerminating),
			By:   policy.NamespaceController,
			When: deleting(path.Dir(claimPath), noGrace), Want: recordedDisk, Closed: true, Trashes: true},
		{Name: "member's claim with no finalizer deleted", Given: given(unheld, set()), When: deleteClaim,
			Want: volumeRule.deny(policy.ReasonDiskDeleted), Closed: true},
		{Name: "claim that only the collector's finalizer holds deleted again",
			Given: given(disk, holding(claimPath, metav1.FinalizerDeleteDependents), deleted),
			By:    Controller, When: deletingWith(claimPath, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}), Closed: true, Trashes: true},

		// A match condition cannot see these to be safe.
		{Name: "claim of a retained disk ends", Given: given(retainedDisk, deleted), By: protection, When: endClaim, Closed: true},
		{Name: "claim ends in a disposable namespace", Given: given(going, disposable), By: protection, When: endClaim, Closed: true},
		{Name: "claim whose volume is gone ends", Given: given(claim("$ns"), deleted), By: protection, When: endClaim, Closed: true},
		{Name: "populator's helper ends", Given: given(going, claimNamed("real", ""), after(boundTo("real"))), By: protection,
			When: endClaim, Closed: true},

		{Name: "claim loses one of two finalizers", Given: given(disk, twoFinalizers, deleted), By: protection,
			When: patching(claimPath, `{"metadata":{"finalizers":["`+ownFinalizer+`"]}}`)},
		{Name: "unbound claim ends", Given: given(claim(""), deleted), By: protection, When: endClaim},
		{Name: "claim that opts out ends", Given: given(going, disposableClaim), By: protection, When: endClaim},
		{Name: "ephemeral volume ends", Given: given(going, protected, claimOf("v1", "Pod", "job", true)), By: protection, When: endClaim},
		{Name: "waiting claim labelled disposable", Given: given(going), When: labelling(claimPath, "false"),
			Want: volumeRule.admit(policy.ReasonLabelSet)},
	}
}

// trashCases are the requests about a volume in the trash.
func trashCases() []Case {
	denyPurge := volumeRule.deny(policy.ReasonTrashPurged)
	purging := func(metadata string) When {
		return patching(volumePath, `{"spec":{"persistentVolumeReclaimPolicy":"Delete"},"metadata":`+metadata+`}`)
	}
	keep := patching(volumePath, `{"metadata":{"labels":{"atmostone.io/trash":null}}}`)
	return []Case{
		{Name: "trashed volume changed to Delete", Given: given(trashedDisk), When: toDelete,
			Want: denyPurge, Closed: true, Says: says("vol-0abc", "pvc $ns/data-pg-0")},
		{Name: "trashed volume changed to Delete by a controller", Given: given(trashedDisk), By: Controller, When: toDelete,
			Want: denyPurge, Closed: true},
		{Name: "trashed volume changed to Delete before its claim has gone", Given: given(markedDisk), By: Controller, When: toDelete,
			Want: denyPurge, Closed: true},
		{Name: "trashed volume changed to Delete in a namespace in audit mode", Given: given(trashedDisk, inMode("audit")), When: toDelete,
			Want: denyPurge, Closed: true},
		{Name: "trashed volume changed to Delete, with its label removed", Given: given(trashedDisk), By: Controller,
			When: purging(`{"labels":{"atmostone.io/trash":null}}`), Want: denyPurge, Closed: true},
		{Name: "trashed volume changed to Delete, with an earlier date", Given: given(trashedDisk), By: Controller,
			When: purging(`{"annotations":{"atmostone.io/purge-after":"2000-01-01T00:00:00Z"}}`), Want: denyPurge, Closed: true},
		{Name: "trashed volume changed to Delete, acknowledged", Given: given(trashedDisk, dataLossAck(volumePath)), When: toDelete,
			Want: volumeRule.overridden()},
		{Name: "trashed volume changed to Delete and acknowledged at once", Given: given(trashedDisk),
			When: purging(`{"annotations":{"` + policy.DataLoss.Key() + `":"true"}}`), Want: volumeRule.overridden()},

		{Name: "trashed volume deleted", Given: given(trashedDisk), When: deleteVolume, Want: volumeRule.deny(policy.ReasonTrashDeleted),
			Says: says("kubectl atmostone purge pv/$ns")},
		{Name: "trashed volume deleted by a controller", Given: given(trashedDisk, protected), By: Controller, When: deleteVolume,
			Want: recordedDisk},
		{Name: "trashed volume set to Retain", Given: given(trashedDisk),
			When: patching(volumePath, `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`),
			Want: volumeRule.warn(policy.ReasonTrashUpdated), Says: says("kubectl label pv $ns atmostone.io/trash-")},
		{Name: "trashed volume kept for good", Given: given(trashedDisk), When: keep},
		{Name: "trashed volume reserved for its claim", Given: given(trashedDisk),
			When: patching(volumePath, `{"spec":{"claimRef":{"uid":null}}}`)},
		{Name: "trashed volume Released by its controller", Given: given(markedDisk, after(endClaim)),
			By:   account("kube-system", "persistent-volume-binder"),
			When: patching(volumePath+"/status", `{"status":{"phase":"Released"}}`)},
		{Name: "restored volume given its policy back", Given: given(trashedDisk, claim("$ns"), bound, protected),
			When: purging(`{"labels":{"atmostone.io/trash":null}}`)},
		{Name: "volume that was kept for good changed to Delete", Given: given(trashedDisk, after(keep)), When: toDelete,
			Want: volumeRule.deny(policy.ReasonReleasedDiskDeleted), Closed: true},
	}
}

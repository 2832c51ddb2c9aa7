package cases

import (
	"net/http"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy"
)

const (
	longhornNamespacePath = "/api/v1/namespaces/$ns-longhorn"
	longhornVolumesPath   = "/apis/longhorn.io/v1beta2/namespaces/$ns-longhorn/volumes"
)

// onLonghorn is a bound claim whose disk is the Longhorn Volume of that name, in a namespace beside the scene's.
func onLonghorn(name string) Given {
	return together(
		after(creating("/api/v1/persistentvolumes", func(s *Scene) *corev1.PersistentVolume {
			v := &corev1.PersistentVolume{Spec: volumeSpec(corev1.PersistentVolumeReclaimDelete, "driver.longhorn.io", name)}
			v.Name, v.Spec.ClaimRef = s.Name, &corev1.ObjectReference{Namespace: s.Name, Name: "data-pg-0"}
			return v
		})), claim("$ns"), bound,
		emptyNamespace("$ns-longhorn"),
		after(sending(http.MethodPost, longhornVolumesPath, "application/json",
			`{"apiVersion":"longhorn.io/v1beta2","kind":"Volume","metadata":{"name":"`+name+`"}}`)))
}

func emptyNamespace(name string) Given {
	return after(sending(http.MethodPost, "/api/v1/namespaces", "application/json", `{"metadata":{"name":"`+name+`"}}`))
}

// storageCases are the deletes of a storage system's own resources.
func storageCases() []Case {
	longhorn, deny := account("longhorn-system", "longhorn-service-account"), volumeRule.deny(policy.ReasonStorageDeleted)
	disk, deleteDisk := onLonghorn("$ns"), deleting(longhornVolumesPath+"/$ns", noGrace)
	inTrash := together(disk, after(deleteClaim), mark, after(endClaim), volumeIn(corev1.VolumeReleased))
	return []Case{
		{Name: "Longhorn's UI deletes a Bound disk", Given: given(disk), By: longhorn, When: deleteDisk, Want: deny,
			Says: says("destroy the data of pvc $ns/data-pg-0", "annotate pv $ns ack-data-loss-risk=true")},
		{Name: "the same, acknowledged on its volume", Given: given(disk, dataLossAck(volumePath)), By: longhorn, When: deleteDisk,
			Want: volumeRule.admit(policy.ReasonAcknowledged)},
		{Name: "Longhorn disk with another name than its volume deleted", Given: given(onLonghorn("by-hand-$ns")),
			When: deleting(longhornVolumesPath+"/by-hand-$ns", noGrace), Want: deny},
		{Name: "Longhorn disk in the trash deleted", Given: given(inTrash), When: deleteDisk, Want: deny, Says: says("(in the trash)")},
		{Name: "disposable Longhorn disk deleted", Given: given(disk, disposable), When: deleteDisk},
		{Name: "Longhorn's driver deletes a Released disk", Given: given(disk, volumeIn(corev1.VolumeReleased)), By: longhorn, When: deleteDisk},
		{Name: "Longhorn's namespace deleted", Given: given(disk), By: flux, When: deleting(longhornNamespacePath, noGrace), Want: deny,
			Says: says("annotate namespace $ns-longhorn ack-data-loss-risk=true")},
		{Name: "a namespace beside Longhorn's deleted", Given: given(disk, emptyNamespace("$ns-other")),
			When: deleting("/api/v1/namespaces/$ns-other", noGrace)},
		{Name: "Longhorn's namespace emptied", Given: given(disk), By: policy.NamespaceController, When: deleteDisk},
	}
}

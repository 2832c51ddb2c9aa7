package policy_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

const longhorn = "system:serviceaccount:longhorn-system:longhorn-service-account"

func diskNamed(name, apiVersion, kind string) *metav1.PartialObjectMetadata {
	return edit(custom(apiVersion, kind), func(o *metav1.PartialObjectMetadata) { o.Namespace, o.Name = "storage", name })
}

func longhornDisk(name string) *metav1.PartialObjectMetadata {
	return diskNamed(name, "longhorn.io/v1beta2", "Volume")
}

func on(driver, handle string) func(*corev1.PersistentVolume) {
	return func(v *corev1.PersistentVolume) {
		v.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: handle}
	}
}

var onLonghorn = on("driver.longhorn.io", "pv-1")

func storageNamespace() *corev1.Namespace {
	return namespace(func(n *corev1.Namespace) { n.Name = "storage" })
}

func storageExamples() []example {
	disk := longhornDisk("pv-1")
	other := trashed(time.Hour, on("driver.longhorn.io", "pv-2"), func(v *corev1.PersistentVolume) { v.Name, v.Spec.ClaimRef.Name = "pv-2", "old" })
	both := with(claim(), volume(onLonghorn), other, disk, longhornDisk("pv-2"))
	return []example{
		{"Longhorn's Volume", both, by(longhorn, remove(disk)), policy.Deny},
		{"the same, in the trash", both, remove(longhornDisk("pv-2")), policy.Deny},
		{"the same, volumes unreadable", both.failing(kinds.Volume.One, kinds.Volume.All), by(longhorn, remove(disk)), policy.Deny},
		{"Longhorn's namespace", both, by(flux, remove(storageNamespace())), policy.Deny},
		{"a namespace whose Volumes cannot be listed", both.failing(kinds.DataOwner.All), by(flux, remove(storageNamespace())), policy.Deny},
		{"Longhorn's CRD", both, remove(crd("volumes.longhorn.io")), policy.Deny},
	}
}

func TestAStorageSystemsOwnResources(t *testing.T) {
	const denied, deniedToAutomation = "deny storage_deleted or warn", "deny storage_deleted or admit"
	disk, bound := longhornDisk("pv-1"), volume(onLonghorn)
	inUse := with(claim(), bound, disk)
	inMode := func(mode string, objects ...metav1.Object) world {
		return world{objects: append(objects, claim(), labelled(namespace(), policy.ModeLabel, mode))}
	}
	topo := diskNamed("other", "topolvm.io/v1", "LogicalVolume")
	spared := edit(topo.DeepCopy(), func(o *metav1.PartialObjectMetadata) {
		o.Annotations = map[string]string{"topolvm.io/pendingdeletion": "true"}
	})
	going := edit(disk.DeepCopy(), func(o *metav1.PartialObjectMetadata) { o.DeletionTimestamp = ago(0) })
	exempt := func(v *corev1.PersistentVolume) { v.Spec.ClaimRef.Namespace = "kube-system" }
	checkRows(t, defaults(), []row{
		{"Bound", inUse, remove(disk), denied},
		{"Bound, under the driver's account", inUse, by(longhorn, remove(disk)), deniedToAutomation},
		{"Bound and retained", with(claim(), volume(onLonghorn, retained)), remove(disk), denied},
		{"in the trash", with(trashed(time.Hour, onLonghorn)), by(longhorn, remove(disk)), deniedToAutomation},
		{"Released, and kept for good", with(volume(onLonghorn, released, retained)), remove(disk), denied},
		{"reserved by restore", with(trashed(time.Hour, onLonghorn, func(v *corev1.PersistentVolume) {
			v.Spec.ClaimRef.UID, v.Status.Phase = "", corev1.VolumeAvailable
		})), remove(disk), denied},
		{"a volume that was written by hand", with(claim(), volume(on("driver.longhorn.io", "restored"))), remove(longhornDisk("restored")), denied},
		{"TopoLVM's, known by its UID", with(claim(), volume(on("topolvm.io", "custom-uid"))), remove(topo), denied},
		{"acknowledged on the volume", with(claim(), justAcked(volume(onLonghorn))), remove(disk), "warn storage_deleted as acknowledged"},
		{"acknowledged on itself", inUse, remove(lossAcked(longhornDisk("pv-1"), time.Minute)), "warn storage_deleted as acknowledged"},
		{"acknowledged on the claim alone", with(justAcked(claim()), bound), remove(disk), denied},
		{"its claim's namespace warns", inMode("warn", bound), remove(disk), "would_deny storage_deleted or warn"},
		{"the same, in the trash", inMode("warn", trashed(time.Hour, onLonghorn)), remove(disk), denied},
		{"its own namespace warns", inUse.and(labelled(storageNamespace(), policy.ModeLabel, "warn")), remove(disk), denied},

		{"Released, for the driver to delete", with(volume(onLonghorn, released)), by(longhorn, remove(disk)), "nothing"},
		{"retained, and never claimed", with(volume(onLonghorn, retained, func(v *corev1.PersistentVolume) { v.Spec.ClaimRef = nil })), remove(disk), "nothing"},
		{"Longhorn goes on to a protected volume", protecting(claim()), by(longhorn, remove(bound)), "admit disk_deleted as automation"},
		{"another controller deletes that", protecting(claim()), by(controller, remove(bound)), "deny protected_disk or admit"},
		{"Longhorn deletes another driver's", protecting(claim()), by(longhorn, remove(volume())), "deny protected_disk or admit"},
		{"it has no volume", with(), by(longhorn, remove(disk)), "nothing"},
		{"another driver's volume has its name", with(claim(), volume()), remove(disk), "nothing"},
		{"disposable", with(labelled(claim(), disks.ProtectLabel, "false"), bound), remove(disk), "nothing"},
		{"its claim is exempt", with(volume(onLonghorn, exempt)), remove(disk), "nothing"},
		{"already terminating", inUse, remove(going), "nothing"},
		{"TopoLVM cleans up after a Node", with(claim(), volume(on("topolvm.io", "custom-uid"))), by(controller, remove(spared)), "nothing"},
		{"its namespace is being emptied", inUse, by(policy.NamespaceController, remove(disk)), "nothing"},

		{"its namespace", inUse, by(flux, remove(storageNamespace())), deniedToAutomation},
		{"its namespace, labelled disposable", inUse, remove(labelled(storageNamespace(), disks.ProtectLabel, "false")), denied},
		{"its namespace, acknowledged", inUse, remove(lossAcked(storageNamespace(), time.Minute)), "warn storage_deleted as acknowledged"},
		{"a namespace with none", with(claim(), bound), remove(storageNamespace()), "nothing"},
		{"a namespace, with no such system to read", with(claim(), volume()).failing(kinds.DataOwner.All), remove(storageNamespace()), "nothing"},
		{"a namespace that warns, with nothing to read", with().failing(kinds.DataOwner.All, kinds.Volume.All),
			remove(labelled(storageNamespace(), policy.ModeLabel, "warn")), "would_deny storage_deleted or warn"},
		{"its CRD", inUse, remove(crd("volumes.longhorn.io")), denied},
		{"the CRD of its replicas", inUse, remove(crd("replicas.longhorn.io")), denied},
		{"its CRD, with no disk left", with(volume(onLonghorn, released)), remove(crd("volumes.longhorn.io")), "nothing"},
		{"another system's CRD", inUse, remove(crd("logicalvolumes.topolvm.io")), "nothing"},
	})
}

func TestEveryStorageSystemInTheCatalogIsGuarded(t *testing.T) {
	for _, system := range defaults().Storage {
		disk := diskNamed("pv-1", system.GroupResource().Group+"/v1", system.Kind)
		requests := []policy.Request{remove(disk), remove(crd(system.Resource))}
		if system.Namespaced {
			requests = append(requests, remove(storageNamespace()))
		}
		for _, request := range requests {
			if d := with(claim(), volume(on(system.Driver, "pv-1")), disk).decideTwice(t, defaults(), request); outcome(d) != policy.Deny {
				t.Errorf("%s: got %+v", system.Resource, d)
			}
		}
	}
}

// Neither the trash nor Retain would save its disk, so the denial must offer neither.
func TestANamespaceWithClaimsAndDisksIsJudgedForBoth(t *testing.T) {
	disk := edit(longhornDisk("pv-1"), func(o *metav1.PartialObjectMetadata) { o.Namespace = "db" })
	d := with(claim(), volume(onLonghorn), disk).decide(defaults(), remove(namespace()))
	if text := d.Runbook.String(); d.Others != nil || !strings.Contains(text, "the disk of 1 PVC") || !strings.Contains(text, "destroy the data") ||
		strings.Contains(text, "can be restored") || strings.Contains(text, "patch pv") {
		t.Errorf("got the other rules %v, and:\n%s", d.Others, text)
	}
	if got := verdictOf(with(justAcked(claim()), volume(onLonghorn), disk).decide(defaults(), remove(namespace()))); got != "deny storage_deleted or warn" {
		t.Errorf("with its claim acknowledged: %s", got)
	}
}

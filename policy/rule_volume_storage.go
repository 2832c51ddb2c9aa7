package policy

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// This part of the rule volume judges the delete of a storage system's own resource, of its namespace, and of its CRD.
// It goes by the volume and not by the caller, since Longhorn's UI and its uninstaller use the driver's own account.

type storageSituation struct{ caller Caller }

func (s storageSituation) table() verdict { return denyAnyone(ReasonStorageDeleted, s.caller) }

type storageFinding struct {
	storageSituation
	hazard
	// volumes are those whose disks would be destroyed. With none, they could not be read.
	volumes []*corev1.PersistentVolume
}

func observeStorage(in *inquiry) finding {
	object, deletes := deleted[metav1.Object](in.request)
	if !deletes || object.GetDeletionTimestamp() != nil || in.request.User == NamespaceController {
		return nil
	}
	kind := kinds.Of(object)
	if kind != kinds.DataOwner && kind != kinds.Namespace && kind != kinds.CRD {
		return nil
	}
	volumes, unsure, err := in.volumesBehind(kind, object)
	f := storageFinding{storageSituation: storageSituation{in.caller}, hazard: hazard{object: object}}
	if f.keepWanted(in, volumes); len(f.volumes) == 0 && err == nil {
		return nil
	}
	if unsure || err != nil { // Those volumes may be anybody's, so they are neither named nor give the mode.
		f.volumes, f.home, f.installMode = nil, "", kind != kinds.Namespace
	}
	// Longhorn goes on to delete the volume, so one disk's acknowledgement is best there.
	f.ack = in.stored(DataLoss, object)
	if kind == kinds.DataOwner && len(f.volumes) == 1 && f.ack.State != AckValid {
		f.ack = in.stored(DataLoss, f.volumes[0])
	}
	return f
}

// destroysStorageOf reports whether the request also deletes the storage behind one of these disks, which nothing can then save.
func (in *inquiry) destroysStorageOf(going []disks.Disk) bool {
	f, _ := observeStorage(in).(storageFinding)
	return slices.ContainsFunc(going, func(disk disks.Disk) bool {
		return slices.ContainsFunc(f.volumes, func(v *corev1.PersistentVolume) bool { return v.Name == disk.Claim.Spec.VolumeName })
	})
}

// volumesBehind returns the volumes whose disks go with the object. If it is unsure of a namespace, it takes all of that system's.
func (in *inquiry) volumesBehind(kind *kinds.Kind, object metav1.Object) (_ []*corev1.PersistentVolume, unsure bool, _ error) {
	var doomed []func(*corev1.PersistentVolume) bool
	ref := kinds.RefTo(object)
	for _, system := range in.config.Storage {
		if kind == kinds.Namespace && system.Namespaced {
			in.view.prefetch(storageIn(system, ref.Name))
		}
	}
	for _, system := range in.config.Storage {
		all := func(volume *corev1.PersistentVolume) bool { return system.Handle(volume) != "" }
		switch {
		case kind == kinds.CRD && (ref.Name == system.Resource || slices.Contains(system.Parts, ref.Name)):
			doomed = append(doomed, all)
		case kind == kinds.Namespace && system.Namespaced:
			if objects, err := List[metav1.Object](in.view, storageIn(system, ref.Name)); err != nil {
				doomed, unsure = append(doomed, all), true
			} else if len(objects) > 0 {
				doomed = append(doomed, system.BackedBy(objects...))
			}
		case schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind() != system.GroupKind():
		case object.GetAnnotations()[system.SparedWith] == "":
			// Only a volume that was written by hand has another name than its disk, so the driver's own deletes need no list.
			if volume, _ := in.view.Volume(ref.Name); system.BackedBy(object)(volume) {
				return []*corev1.PersistentVolume{volume}, false, nil
			}
			doomed = append(doomed, system.BackedBy(object))
		}
	}
	if doomed == nil {
		return nil, false, nil
	}
	volumes, err := All[*corev1.PersistentVolume](in.view, kinds.Volume, "")
	return slices.DeleteFunc(volumes, func(volume *corev1.PersistentVolume) bool {
		return !slices.ContainsFunc(doomed, func(goes func(*corev1.PersistentVolume) bool) bool { return goes(volume) })
	}), unsure, err
}

func storageIn(system disks.Storage, namespace string) Query {
	return Query{Kind: kinds.DataOwner, Namespace: namespace, Resource: system.GroupResource().WithVersion(system.Version)}
}

// keepWanted keeps the volumes that are wanted, and not disposable. The strictest of their namespaces gives the mode.
func (f *storageFinding) keepWanted(in *inquiry, volumes []*corev1.PersistentVolume) {
	claimOf, namespaceOf := in.view.Claim, in.view.Namespace
	if len(volumes) > 1 {
		claimOf = fromClusterList[*corev1.PersistentVolumeClaim](in.view, kinds.Claim)
		namespaceOf = fromList[*corev1.Namespace](in.view, kinds.Namespace)
	}
	var strictest Mode
	for _, volume := range volumes {
		if !disks.Wanted(volume) || in.config.Exempt(homeNamespace(volume)) && !disks.Marked(volume) {
			continue
		}
		mode, home := in.config.ModeOf(RuleVolume), ""
		if ref := volume.Spec.ClaimRef; !disks.Marked(volume) {
			namespace, unread := namespaceOf(ref.Namespace)
			claim, _ := claimOf(ref.Namespace, ref.Name)
			if disks.Paired(claim, volume) && in.config.Disks.LevelOf(claim, namespace, unread) == disks.Disposable {
				continue
			}
			if namespace != nil {
				mode, home = in.config.ModeIn(RuleVolume, namespace.Labels), namespace.Name
			}
		}
		if len(f.volumes) == 0 || mode < strictest {
			strictest, f.home = mode, home
		}
		f.volumes = append(f.volumes, volume)
	}
	f.installMode = f.home == ""
}

func (f storageFinding) describe(in *inquiry, _ verdict) (m message) {
	ref := kinds.RefTo(f.object)
	deleting := "Deleting " + ref.Noun()
	if len(f.volumes) == 0 {
		m.add(deleting + " may make a storage system destroy disks that are still in use.")
		m.advise(retryRead)
		return m
	}
	var claims []string
	for _, volume := range f.volumes {
		claim := "pv " + volume.Name
		if ref := volume.Spec.ClaimRef; ref != nil {
			claim = "pvc " + kinds.Claim.Ref(ref.Namespace, ref.Name).String()
		}
		if disks.Marked(volume) {
			claim += " (in the trash)"
		}
		claims = append(claims, claim)
	}
	m.add(fmt.Sprintf("%s %s %s destroy the data of %s.", deleting, in.surely("makes", "may make"), f.volumes[0].Spec.CSI.Driver,
		runbook.List(claims)), "Neither atmostone's trash nor the reclaim policy Retain can save it.")
	switch first := f.volumes[0]; {
	case len(f.volumes) > 1:
		m.advise("The safe way: move the data that you need, delete the PVCs, and purge their disks from the trash. To see what is left:",
			kinds.Volume.List())
	case disks.Marked(first):
		m.advise("The safe way: leave it in the trash, or destroy the disk together with its volume:", kinds.RefTo(first).Plugin("purge"))
	case first.Status.Phase != corev1.VolumeBound:
		m.advise("The safe way: leave it, since its volume was retained. If the disk is not needed, delete the volume first. To see it:",
			kinds.RefTo(first).Kubectl("describe"))
	default:
		m.advise("The safe way: if the disk is not needed, start by deleting its PVC. To see what uses it:",
			kinds.Claim.Ref(first.Spec.ClaimRef.Namespace, first.Spec.ClaimRef.Name).Kubectl("describe"))
	}
	return m
}

package scan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/trash"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

func (in *inspector) retention(set *appsv1.StatefulSet) {
	retention := set.Spec.PersistentVolumeClaimRetentionPolicy
	if retention == nil || len(set.Spec.VolumeClaimTemplates) == 0 || in.config.Exempt(set.Namespace) {
		return
	}
	var deletes []string
	if retention.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		deletes = append(deletes, "whenDeleted: Delete")
	}
	if disks.DeletesWhenScaled(set) {
		deletes = append(deletes, "whenScaled: Delete")
	}
	if ref := kinds.RefTo(set); len(deletes) > 0 {
		in.suggest(RetentionDeletes, ref, strings.Join(deletes, ", "),
			runbook.Do("If the data matters, set both to Retain in the manifest. No pod restarts:",
				ref.Kubectl("patch", "--type=merge", "-p",
					`{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Retain","whenScaled":"Retain"}}}`)))
	}
}

func (in *inspector) deployment(deployment *appsv1.Deployment) {
	ref := kinds.RefTo(deployment)
	if shared := policy.Shared(ref, in.config.RollsOnto(deployment), in.oneWriter); len(shared) > 0 {
		in.suggest(RollingUpdate, ref, "on one node, its old and new pods both write to the ReadWriteOnce pvc "+runbook.List(shared),
			runbook.Do("Set its strategy to Recreate in the manifest, and keep to one replica. No pod restarts:",
				ref.Kubectl("patch", "--type=merge", "-p", `{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`)))
	}
}

// volume leaves the acknowledgement on one in the trash, where it ends the alert.
func (in *inspector) volume(volume *corev1.PersistentVolume) {
	if disks.Marked(volume) {
		in.finalizers(volume)
		return
	}
	in.object(volume)
	if claim := volume.Spec.ClaimRef; claim != nil && volume.Status.Phase == corev1.VolumeReleased && disks.Retained(volume) {
		detail := fmt.Sprintf("retained for %s since pvc %s was deleted",
			runbook.Age(in.now.Sub(disks.InPhaseSince(volume))), kinds.Claim.Ref(claim.Namespace, claim.Name))
		in.suggest(ReleasedVolume, kinds.RefTo(volume), detail, runbook.Do(
			"Some clusters run a cleaner that deletes Released volumes. To see how to bind one again:",
			kinds.RefTo(volume).Plugin("explain")))
	}
}

// disks looks at what only the lists together show.
func (s scanner) disks(ctx context.Context, session *kube.Session) {
	for _, claim := range s.inQuestion {
		name := types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}
		if notice, waits := trash.WaitsForGuard(claim, s.report.Guard); waits && !s.usedOnNode[name] && policy.Overdue(claim, s.now) {
			s.noticed(WaitsForGuard, claim, notice)
			continue
		}
		s.finalizers(claim)
		if notice, wants := s.trash.WantsLocal(claim); wants && s.awaited[name] {
			s.noticed(LocalVolumeInTrash, claim, notice)
		}
		if disks.Live(claim) && len(s.trash.OldDisks(claim)) > 0 {
			// Without its volume, the claim is taken not to have been restored.
			volume, _ := session.Client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
			if notice, afresh := s.trash.NewDisk(claim, volume, s.report.Guard, s.now); afresh {
				s.noticed(NewDisk, claim, notice)
			}
		}
	}
	for _, owner := range s.unknownOwners() {
		next := runbook.Do("No setting can add such a kind.")
		// The setting takes the name of a CRD, whose group has a dot.
		if entry, served := session.DataOwnerFor(owner.first); served && strings.Contains(owner.kind.Group, ".") {
			next = runbook.Do(fmt.Sprintf("To have its delete guarded, add to the configuration: "+
				"disks: {extraDataOwners: [{resource: %s, kind: %s}]}", entry.Resource, entry.Kind))
		}
		ref := kinds.Ref{
			APIVersion: owner.first.APIVersion, Kind: owner.first.Kind, Namespace: owner.namespace, Name: owner.first.Name,
			UID: owner.first.UID,
		}
		s.suggest(UnknownDataOwner, ref, "objects of its kind own "+runbook.Count(owner.claims.Len(), "PVC"), next)
	}
}

func (in *inspector) noticed(kind Kind, claim *corev1.PersistentVolumeClaim, notice trash.Notice) {
	finding := Finding{Kind: kind, Object: kinds.RefTo(claim), Detail: "it " + notice.Detail, Next: notice.Steps[0]}
	if kind == WaitsForGuard { // Its other steps are safe only in their order.
		finding.Otherwise = new(runbook.Do("For the way out that works without atmostone:", finding.Object.Plugin("explain")))
	} else if len(notice.Steps) > 1 {
		finding.Otherwise = &notice.Steps[1]
	}
	if notice.Accepted {
		in.report.Suggestions = append(in.report.Suggestions, finding)
	} else {
		in.report.Findings = append(in.report.Findings, finding)
	}
}

// unknownOwner is a kind whose delete takes claims with it, and is not judged.
type unknownOwner struct {
	kind schema.GroupKind
	// first and its namespace stand for the kind.
	first     metav1.OwnerReference
	namespace string
	claims    sets.Set[*corev1.PersistentVolumeClaim]
}

func (in *inspector) unknownOwners() (owners []unknownOwner) {
	for _, claim := range in.owned {
		refs := claim.OwnerReferences
		for _, set := range in.sets[claim.Namespace] {
			if disks.Owns(set, claim) {
				refs = slices.Concat(refs, set.OwnerReferences)
			}
		}
		for _, ref := range refs {
			kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
			// An operator deletes a member's own controller in its routine work, so the catalog leaves those out on purpose.
			if _, listed := disks.OwnerOfKind(in.config.DataOwners, ref.APIVersion, ref.Kind); listed || kind == kinds.Set.GroupKind() ||
				kind == kinds.Pod.GroupKind() || slices.Contains(in.config.Owners, kind) {
				continue
			}
			if i := slices.IndexFunc(owners, func(o unknownOwner) bool { return o.kind == kind }); i >= 0 {
				owners[i].claims.Insert(claim)
			} else {
				owners = append(owners, unknownOwner{kind, ref, claim.Namespace, sets.New(claim)})
			}
		}
	}
	return owners
}

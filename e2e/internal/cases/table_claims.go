package cases

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy"
)

var (
	collector = account("kube-system", "generic-garbage-collector")
	flux      = account("flux-system", "kustomize-controller")

	recordedDisk  = volumeRule.admit(policy.ReasonAutomation)
	denyProtected = volumeRule.deny(policy.ReasonProtectedDisk)

	usedDisk, diskInFullZone = together(disk, pod(mountingClaim)), together(zones, disk, pod(mountingClaim, unscheduled))
)

// memberClaimCases are the deletes of an ordinary claim, which go by whether it is a member's.
func memberClaimCases() []Case {
	deny, retained := volumeRule.deny(policy.ReasonDiskDeleted), volumeRule.warn(policy.ReasonDiskRetained)
	owned := claimOf("postgresql.cnpg.io/v1", "Cluster", "pg", false)
	return []Case{
		{Name: "claim of a running member deleted", Given: given(usedDisk), When: deleteClaim,
			Want: deny, Says: says("$ns/pg-0", "vol-0abc", "Retain")},
		{Name: "claim deleted, acknowledged", Given: given(usedDisk, dataLossAck(claimPath)), When: deleteClaim, Want: volumeRule.overridden()},
		{Name: "claim deleted with the wrong acknowledgement", Given: given(usedDisk, ack(claimPath)), When: deleteClaim, Want: deny},
		{Name: "claim of a retained disk deleted", Given: given(retainedDisk, pod(mountingClaim)), When: deleteClaim, Want: retained},
		{Name: "member in a full zone forced", Given: given(diskInFullZone), When: force},
		{Name: "claim of a member in a full zone deleted", Given: given(diskInFullZone), When: deleteClaim, Want: deny, Says: says(
			"tied to zone $ns-a (topology.ebs.csi.aws.com/zone)", "3 nodes there", "Recreating the pod changes nothing",
			"add a node in zone $ns-a", "WaitForFirstConsumer helps new volumes only")},
		{Name: "claim that a set names deleted", Given: given(disk, set()), When: deleteClaim, Want: deny},
		{Name: "claim that a Kruise set names deleted", Given: given(disk, after(creating(kruisePath, newSet(kruise)))), When: deleteClaim,
			Want: deny},
		{Name: "claim of a Kruise set with reserved ordinals deleted", When: deleteClaim, Want: deny, Given: given(disk,
			after(creating(kruisePath, newSet(kruise, scaled(1, 2)))), after(patching(kruisePath+"/pg", `{"spec":{"reserveOrdinals":[1]}}`)))},
		{Name: "claim that a set at 0 replicas mounts by name deleted", When: deleteClaim,
			Want: deny, Given: given(disk, set(scaled(0, 0), func(s *appsv1.StatefulSet) {
				var pod corev1.Pod
				mountingClaim(&pod)
				s.Spec.VolumeClaimTemplates, s.Spec.Template.Spec.Volumes = nil, pod.Spec.Volumes
			}))},
		{Name: "claim of a member known by its owner deleted", Given: given(disk, pod(mountingClaim, unlabelled)), When: deleteClaim, Want: deny},
		{Name: "claim of a Deployment's pod with the guard's label deleted", When: deleteClaim, Want: deny,
			Given: given(disk, pod(mountingClaim, stateless, labelled("atmostone.io/guard", "true")))},
		{Name: "claim of a set at 0 replicas deleted", Given: given(disk, set(scaled(0, 0))), When: deleteClaim, Want: deny},
		{Name: "claim that a member kind owns deleted", Given: given(disk, owned), When: deleteClaim, Want: deny},
		{Name: "claim of a scaled-away ordinal deleted", Given: given(disk, set(scaled(1, 2))), When: deleteClaim,
			Want: volumeRule.warn(policy.ReasonScaledAway)},
		{Name: "claim of a scaled-away ordinal that still runs deleted", Given: given(usedDisk, set(scaled(1, 2))), When: deleteClaim,
			Want: deny},
		{Name: "claim of a Deployment's pod deleted", Given: given(disk, pod(mountingClaim, stateless)), When: deleteClaim,
			Want: volumeRule.warn(policy.ReasonClaimDeleted),
			Says: says("can be restored for at least", "kubectl atmostone restore pvc/data-pg-0 -n $ns")},
		{Name: "retained claim of no member deleted", Given: given(retainedDisk), When: deleteClaim},
		{Name: "unbound claim of a member deleted", Given: given(claim(""), set()), When: deleteClaim},
		{Name: "claim deleted by a controller", Given: given(usedDisk), By: Controller, When: deleteClaim, Want: recordedDisk},
	}
}

// claimLevelCases are the deletes of a protected, a disposable or a scratch claim.
func claimLevelCases() []Case {
	ofHelm := after(annotating(claimPath, policy.HelmAnnotation, "pg"))
	ofCluster := claimOf("postgresql.cnpg.io/v1", "Cluster", "pg", true)
	// A populator hands the volume to the real claim, and then deletes its helper.
	helper := together(disk, claimNamed("real", ""), after(boundTo("real")))
	return []Case{
		{Name: "protected claim of no member deleted", Given: given(disk, protected), When: deleteClaim, Want: denyProtected},
		{Name: "claim with its own label deleted", Given: given(disk, protectedClaim), When: deleteClaim, Want: denyProtected, Closed: true},
		{Name: "claim with its own label deleted in a disposable namespace", Given: given(disk, disposable, protectedClaim), When: deleteClaim,
			Want: denyProtected, Closed: true},
		{Name: "protected claim deleted, acknowledged on its namespace", Given: given(disk, protected, dataLossAck(namespacePath)),
			When: deleteClaim,
			Want: volumeRule.overridden()},
		{Name: "protected claim of a retained disk deleted", Given: given(retainedDisk, protected), When: deleteClaim},

		{Name: "protected claim deleted by a deploy tool", Given: given(disk, protected), By: flux, When: deleteClaim, Want: denyProtected},
		{Name: "claim with its own label deleted by a deploy tool", Given: given(disk, protectedClaim), By: flux, When: deleteClaim,
			Want: denyProtected, Closed: true},
		{Name: "acknowledged claim deleted by a deploy tool", Given: given(disk, protected, protectedClaim, dataLossAck(claimPath)),
			By: flux, When: deleteClaim,
			Want: volumeRule.admit(policy.ReasonAcknowledged)},
		{Name: "member's claim deleted by a deploy tool", Given: given(usedDisk), By: flux, When: deleteClaim, Want: recordedDisk},
		{Name: "protected claim of a Helm release deleted by a controller", Given: given(disk, protectedClaim, ofHelm), By: Controller,
			When: deleteClaim, Want: denyProtected, Closed: true, Says: says("disks.extraOperators")},
		{Name: "the same, with an owner", Given: given(disk, protectedClaim, ofHelm, ofCluster), By: Controller, When: deleteClaim,
			Want: recordedDisk},
		{Name: "the same, by the namespace controller", Given: given(disk, protectedClaim, ofHelm, namespaceTerminating),
			By:   policy.NamespaceController,
			When: deleteClaim, Want: recordedDisk},

		{Name: "protected claim deleted by the collector", Given: given(disk, protected), By: collector, When: deleteClaim, Want: recordedDisk},
		{Name: "claim with its own label deleted by the collector", Given: given(disk, protectedClaim), By: collector, When: deleteClaim,
			Want: recordedDisk},
		{Name: "protected claim deleted by its operator", Given: given(disk, protected, ofCluster),
			By: account("cnpg-system", "cnpg-manager"), When: deleteClaim,
			Want: recordedDisk},
		{Name: "protected claim that a set names deleted by a controller", Given: given(disk, set(), protected), By: Controller,
			When: deleteClaim, Want: recordedDisk},
		{Name: "populator's helper deleted in a protected namespace", Given: given(helper, protected), When: deleteClaim},

		{Name: "member's claim deleted in a disposable namespace", Given: given(usedDisk, disposable), When: deleteClaim},
		{Name: "claim that opts out deleted in a protected namespace", Given: given(usedDisk, protected, disposableClaim), When: deleteClaim},
		{Name: "ephemeral volume deleted in a protected namespace", Given: given(disk, protected, claimOf("v1", "Pod", "job", true)),
			When: deleteClaim},
		{Name: "claim that is named after a pod with no ordinal deleted, as Jenkins' is", When: deleting(claimPath+"-agent", noGrace),
			Given: given(protected, claimNamed("data-pg-0-agent", "$ns"), after(patching(claimPath+"-agent",
				`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"agent","uid":"owner","controller":true}]}}`)))},
		{Name: "Workflow's claim deleted in a protected namespace",
			Given: given(disk, protected, claimOf("argoproj.io/v1alpha1", "Workflow", "run", true)), When: deleteClaim},
		{Name: "claim that Tekton's set mounts deleted in a protected namespace", When: deleteClaim,
			Given: given(usedDisk, protected, after(patching(claimPath, `{"metadata":{"labels":{"tekton.dev/pipelineRun":"run"}}}`)))},
		{Name: "ephemeral volume with its own label deleted", Given: given(disk, protectedClaim, claimOf("v1", "Pod", "job", true)),
			When: deleteClaim,
			Want: denyProtected, Closed: true},
		{Name: "protected claim that whenScaled has handed to its pod deleted",
			Given: given(disk, protected, claimOf("v1", "Pod", "pg-0", true)), When: deleteClaim,
			Want: denyProtected},
		{Name: "protected claim that a pod owns and does not control deleted",
			Given: given(disk, protected, claimOf("v1", "Pod", "job", false)), When: deleteClaim,
			Want: denyProtected},
	}
}

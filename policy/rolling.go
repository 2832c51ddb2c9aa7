package policy

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

// ReadWriteOnce keeps a disk to one node, and not to one pod. So a Deployment's rolling update runs two writers
// whenever the new pod lands beside the old. No request shows that, so only the plugin warns of it.

// RollsOnto returns the claims to which a Deployment's old and new pods can both write. With maxSurge 0 they
// can too, since the controller does not wait for the old pod to stop.
func (c Config) RollsOnto(deployment *appsv1.Deployment) (claims []string) {
	if deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType || c.Exempt(deployment.Namespace) {
		return nil
	}
	pod := deployment.Spec.Template.Spec
	written := map[string]bool{}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, mount := range container.VolumeMounts {
			written[mount.Name] = written[mount.Name] || !mount.ReadOnly
		}
		for _, device := range container.VolumeDevices {
			written[device.Name] = true
		}
	}
	for _, volume := range pod.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil && !claim.ReadOnly && written[volume.Name] {
			claims = append(claims, claim.ClaimName)
		}
	}
	return claims
}

// MeantForOneWriter reports whether the claim is ReadWriteOnce, and does not itself show that it is disposable.
func (c Config) MeantForOneWriter(claim *corev1.PersistentVolumeClaim) bool {
	modes := claim.Spec.AccessModes
	return slices.Contains(modes, corev1.ReadWriteOnce) && !slices.Contains(modes, corev1.ReadWriteMany) &&
		c.Disks.OwnLevel(claim) != disks.Disposable
}

// Shared keeps those of a Deployment's claims that are meant for one writer.
func Shared(deployment kinds.Ref, claims []string, oneWriter sets.Set[kinds.Ref]) []string {
	return slices.DeleteFunc(slices.Clone(claims), func(claim string) bool {
		return !oneWriter.Has(kinds.Claim.Ref(deployment.Namespace, claim))
	})
}

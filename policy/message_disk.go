package policy

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// DescribeDisk returns the volume's name, with the storage system's name for it if there is one.
func DescribeDisk(volume *corev1.PersistentVolume) string {
	if volume.Spec.CSI == nil || volume.Spec.CSI.VolumeHandle == volume.Name {
		return volume.Name
	}
	return fmt.Sprintf("%s (%s)", volume.Name, runbook.Excerpt(volume.Spec.CSI.VolumeHandle))
}

// Offered says what a claim may ask of the volume.
func Offered(volume *corev1.PersistentVolume) string {
	spec := volume.Spec
	return "at most " + terms(spec.Capacity, spec.AccessModes, " or ", spec.VolumeMode, spec.VolumeAttributesClassName)
}

// Asked is the claim's side of [Offered].
func Asked(claim *corev1.PersistentVolumeClaim) string {
	spec := claim.Spec
	return terms(spec.Resources.Requests, spec.AccessModes, " and ", spec.VolumeMode, spec.VolumeAttributesClassName)
}

func terms(
	size corev1.ResourceList, access []corev1.PersistentVolumeAccessMode, joint string, mode *corev1.PersistentVolumeMode, class *string,
) string {
	var modes []string
	for _, mode := range access {
		modes = append(modes, string(mode))
	}
	text := fmt.Sprintf("%s, %s, and volumeMode %s", size.Storage(), strings.Join(modes, joint),
		ptr.Deref(mode, corev1.PersistentVolumeFilesystem))
	if ptr.Deref(class, "") != "" {
		text += ", with the VolumeAttributesClass " + *class
	}
	return text
}

const retainPatch = `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`

// RetainCommand returns the command after which the disk outlives its claim and its volume.
func RetainCommand(volume *corev1.PersistentVolume) runbook.Command {
	return kinds.RefTo(volume).Kubectl("patch", "-p", retainPatch)
}

// maxNamed is how many objects one command names.
const maxNamed = 32

// retainAll returns the commands that retain the disks of these claims. For many, they retain all of a namespace's.
func retainAll(claims ...*corev1.PersistentVolumeClaim) (commands []runbook.Command) {
	patch := runbook.Kubectl("", "patch", kinds.Volume.String()).Needing(kinds.Volume.Right("patch", "", ""))
	if len(claims) <= maxNamed {
		for _, claim := range claims {
			patch = patch.With(claim.Spec.VolumeName)
		}
		return []runbook.Command{patch.With("-p", retainPatch)}
	}
	for _, claims := range byNamespace(claims) {
		list := runbook.Kubectl(claims[0].Namespace, "get", "pvc", "-o", "jsonpath={.items[*].spec.volumeName}")
		list.Into = new(patch.With("-p", retainPatch))
		commands = append(commands, list.Needing(kinds.Claim.Right("list", claims[0].Namespace, "")))
	}
	return commands
}

// byNamespace groups the claims of the first few namespaces. Asking again gives the next.
func byNamespace(claims []*corev1.PersistentVolumeClaim) (groups [][]*corev1.PersistentVolumeClaim) {
	for _, claim := range claims {
		i := slices.IndexFunc(groups, func(group []*corev1.PersistentVolumeClaim) bool { return group[0].Namespace == claim.Namespace })
		if i >= 0 {
			groups[i] = append(groups[i], claim)
		} else if len(groups) < runbook.MaxListed {
			groups = append(groups, []*corev1.PersistentVolumeClaim{claim})
		}
	}
	return groups
}

// unlisted says which claims the commands for these leave out. It is empty if they leave out none.
func unlisted(claims []*corev1.PersistentVolumeClaim) string {
	namespaces := sets.New[string]()
	for _, claim := range claims {
		namespaces.Insert(claim.Namespace)
	}
	if namespaces.Len() <= runbook.MaxListed {
		return ""
	}
	return fmt.Sprintf("The PVCs that stand in the way are in %d namespaces, and the commands below may cover only %d of those. "+
		"Repeat the delete to see the next.",
		namespaces.Len(), runbook.MaxListed)
}

package disks

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// OrdinalPattern matches the end of a name that a set may have given to a pod.
const OrdinalPattern = `-[0-9]+$`

var EndsInOrdinal = regexp.MustCompile(OrdinalPattern).MatchString

// Ordinal reads the name that a set gives its claims: TEMPLATE-SET-ORDINAL.
func Ordinal(set *appsv1.StatefulSet, claim string) (int, bool) {
	for _, template := range set.Spec.VolumeClaimTemplates {
		suffix, ok := strings.CutPrefix(claim, template.Name+"-"+set.Name+"-")
		if ordinal, err := strconv.Atoi(suffix); ok && err == nil && ordinal >= 0 && strconv.Itoa(ordinal) == suffix {
			return ordinal, true
		}
	}
	return 0, false
}

// Mounted returns the names of the claims that a pod mounts.
func Mounted(pod *corev1.PodSpec) (claims []string) {
	for _, volume := range pod.Volumes {
		if volume.PersistentVolumeClaim != nil {
			claims = append(claims, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return claims
}

// Names reports whether a set's claim templates give the name, or its pod template mounts it.
func Names(set *appsv1.StatefulSet, claim string) bool {
	_, named := Ordinal(set, claim)
	return named || slices.Contains(Mounted(&set.Spec.Template.Spec), claim)
}

// Owns reports whether a claim names the set as one of its owners.
func Owns(set *appsv1.StatefulSet, claim *corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(claim.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == set.UID })
}

// Range is the ordinals from First up to End, without End.
type Range struct{ First, End int }

// RangeOf returns the ordinals that a set wants.
func RangeOf(set *appsv1.StatefulSet) Range {
	first := int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	return Range{first, first + int(ptr.Deref(set.Spec.Replicas, 1))}
}

func (r Range) Has(ordinal int) bool { return r.First <= ordinal && ordinal < r.End }

// Shared counts the ordinals that are in both ranges.
func (r Range) Shared(other Range) int {
	return max(0, min(r.End, other.End)-max(r.First, other.First))
}

// DeletesWhenScaled reports whether the set's controller lets go of the claims of each pod that it scales away.
func DeletesWhenScaled(set *appsv1.StatefulSet) bool {
	policy := set.Spec.PersistentVolumeClaimRetentionPolicy
	return policy != nil && policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
}

package disks

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"atmostone.io/atmostone/policy/kinds"
)

// ProtectLabel makes a claim, or the claims of a namespace, protected with "true" and disposable with "false".
const ProtectLabel = "atmostone.io/protect"

// LabelPrefix starts the keys of the guard's labels, and most slips in them.
const LabelPrefix = "atmostone"

// Level is how much a claim's disk matters.
type Level string

const (
	Disposable Level = "disposable"
	Ordinary   Level = "ordinary"
	Protected  Level = "protected"
)

// Settings are the configuration's word on disks.
type Settings struct {
	Trash   Retention
	Scratch Scratch

	ProtectedNamespaces, DisposableNamespaces, DisposableClasses Patterns
}

// Scratch says how to know the claims that tools make for one run.
type Scratch struct {
	// Owners are their controllers, as GROUP/Kind, and Labels the keys of their labels.
	Owners, Labels []string
}

// Retention bounds how long the trash keeps an ordinary disk.
type Retention struct{ Min, Max time.Duration }

// On reports whether there is a trash.
func (r Retention) On() bool { return r.Max > 0 }

// For goes by the volume's age, so that past Min the trash at most doubles what a disk has cost.
func (r Retention) For(volume *corev1.PersistentVolume, now time.Time) time.Duration {
	return min(max(now.Sub(volume.CreationTimestamp.Time), r.Min), r.Max)
}

// Patterns are names, or the start of one followed by "*".
type Patterns []string

func (p Patterns) Has(name string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return name == pattern || open && strings.HasPrefix(name, prefix)
	})
}

// LevelOf takes a nil namespace for one that is gone, and an error for one that could not be read.
// The label of that one may protect the claim.
func (s Settings) LevelOf(claim *corev1.PersistentVolumeClaim, namespace *corev1.Namespace, unread error) Level {
	own := s.OwnLevel(claim)
	switch {
	case own != Ordinary:
		return own
	case unread != nil:
		return Protected
	case namespace != nil && Labelled(namespace) != Ordinary:
		return Labelled(namespace)
	case s.ProtectedNamespaces.Has(claim.Namespace):
		return Protected
	case s.DisposableNamespaces.Has(claim.Namespace), s.DisposableClasses.Has(ptr.Deref(claim.Spec.StorageClassName, "")):
		return Disposable
	}
	return Ordinary
}

// OwnLevel goes by the claim alone, as a match condition must. Ordinary leaves it to the namespace and the settings.
func (s Settings) OwnLevel(claim *corev1.PersistentVolumeClaim) Level {
	level := Labelled(claim)
	if level == Ordinary && s.Scratch.has(claim) {
		return Disposable
	}
	return level
}

// Labelled returns what an object's own label says.
func Labelled(object metav1.Object) Level {
	switch object.GetLabels()[ProtectLabel] {
	case "true":
		return Protected
	case "false":
		return Disposable
	}
	return Ordinary
}

// has reports whether the claim lives for one run.
func (s Scratch) has(claim *corev1.PersistentVolumeClaim) bool {
	if slices.ContainsFunc(s.Labels, func(key string) bool { return metav1.HasLabel(claim.ObjectMeta, key) }) {
		return true
	}
	owner := metav1.GetControllerOfNoCopy(claim)
	if owner == nil {
		return false
	}
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
	if kind == kinds.Pod.GroupKind() {
		// whenScaled: Delete hands a set's claim, TEMPLATE-POD, to its pod. Jenkins names a workspace so too, with no ordinal.
		return !strings.HasSuffix(claim.Name, "-"+owner.Name) || !EndsInOrdinal(owner.Name)
	}
	return slices.Contains(s.Owners, kind.Group+"/"+kind.Kind)
}

package trash

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// Kinds are what restore and purge take.
var Kinds = kube.Kinds{kinds.Claim, kinds.Volume, kinds.Namespace}

// Request is what restore and purge have in common.
type Request struct {
	Session *kube.Session
	Guard   kube.Guard
	Target  kube.Target
	// Namespace is what -n says, if it was given.
	Namespace string
	DryRun    bool
	// Stderr gets the progress, and any question.
	Stderr io.Writer
}

// selection is the volumes that bear on a target.
type selection struct {
	namespace string
	// marked are the target's, in the order of their names.
	marked []*corev1.PersistentVolume
	// byName also has the volumes of the namespace's claims.
	byName map[string]*corev1.PersistentVolume
}

func (r Request) selection(ctx context.Context, progress *output.Progress) (s selection, err error) {
	switch r.Target.Kind {
	case kinds.Namespace:
		s.namespace = r.Target.Name
	case kinds.Claim:
		s.namespace = r.Session.Namespace
	default:
		volume, err := r.Session.Client.CoreV1().PersistentVolumes().Get(ctx, r.Target.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			return s, refuse(seeTrash, "there is no pv %s", r.Target.Name)
		case apierrors.IsForbidden(err):
			return s, mayNot(kinds.Volume.Right("get", "", ""))
		case err != nil:
			return s, err
		}
		s.namespace = disks.MarksOf(volume).Claim.Namespace
	}
	if r.Namespace != "" && s.namespace != "" && r.Namespace != s.namespace {
		return s, fmt.Errorf("-n names %s, but %s/%s stands for namespace %s", r.Namespace, r.Target.Kind, r.Target.Name, s.namespace)
	}
	s.byName = map[string]*corev1.PersistentVolume{}
	return s, eachVolume(ctx, r.Session, "", progress, func(volume *corev1.PersistentVolume) {
		if disks.Marked(volume) && disks.Retained(volume) && r.names(disks.MarksOf(volume).Claim, volume, s.namespace) {
			s.marked = append(s.marked, volume.DeepCopy())
		}
		if ref := volume.Spec.ClaimRef; ref != nil && ref.Namespace == s.namespace {
			s.byName[volume.Name] = volume.DeepCopy()
		}
	})
}

// names reports whether the target is this claim, its volume or its namespace.
func (r Request) names(claim kinds.Ref, volume *corev1.PersistentVolume, namespace string) bool {
	if r.Target.Kind == kinds.Volume {
		return volume.Name == r.Target.Name
	}
	return claim.Namespace == namespace && (r.Target.Kind == kinds.Namespace || claim.Name == r.Target.Name)
}

func refuse(cure runbook.Step, format string, args ...any) error {
	return output.Curable{Err: fmt.Errorf(format+", so nothing was changed", args...), Cure: cure}
}

var seeTrash = runbook.Do("To see what is in the trash:", runbook.Kubectl("", "atmostone", "trash"))

func (r Request) notInTrash(s selection) error {
	list := seeTrash
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		volume := s.byName[name]
		if ref := volume.Spec.ClaimRef; r.Target.Kind != kinds.Namespace &&
			r.names(kinds.Claim.Ref(ref.Namespace, ref.Name), volume, s.namespace) {
			list = runbook.Do(fmt.Sprintf("pv %s is %s. For its state:", name, volume.Status.Phase),
				kinds.RefTo(volume).Plugin("explain"))
		}
	}
	switch r.Target.Kind {
	case kinds.Namespace:
		return refuse(list, "no disk of namespace %s is in the trash", r.Target.Name)
	case kinds.Claim:
		return refuse(list, "no disk of pvc %s/%s is in the trash", s.namespace, r.Target.Name)
	}
	return refuse(list, "pv %s is not in the trash", r.Target.Name)
}

// ambiguous asks for the volume, where one name has several disks.
func ambiguous(verb string, volumes []*corev1.PersistentVolume, now time.Time) error {
	choose := runbook.Do("Name one of the volumes:")
	var each []string
	for _, volume := range volumes[:min(len(volumes), runbook.MaxListed)] {
		line := fmt.Sprintf("pv %s: %s", volume.Name, volume.Spec.Capacity.Storage())
		if deleted := disks.MarksOf(volume).Deleted; !deleted.IsZero() {
			line += fmt.Sprintf(", in use for %s, deleted %s ago", runbook.Age(deleted.Sub(volume.CreationTimestamp.Time)),
				runbook.Age(now.Sub(deleted)))
		}
		each = append(each, line)
	}
	if more := len(volumes) - len(each); more > 0 {
		each = append(each, fmt.Sprintf("and %d more, which kubectl atmostone trash lists", more))
	}
	// One command, since a pasted block would run them all.
	choose.Commands = []runbook.Command{kinds.Volume.Ref("", "NAME").Plugin(verb)}
	return output.Curable{Cure: choose, Err: fmt.Errorf("pvc %s has %d disks in the trash, so nothing was changed:\n%s",
		disks.MarksOf(volumes[0]).Claim, len(volumes), strings.Join(each, "\n"))}
}

// requireRights comes before the first write, so that a run does not stop halfway for want of one.
func (r Request) requireRights(ctx context.Context, rights ...runbook.Right) error {
	if missing := r.Session.Lacking(ctx, rights); len(missing) > 0 {
		return mayNot(missing...)
	}
	return nil
}

// mayNot is often the first error that a developer meets, since volumes belong to no namespace.
func mayNot(rights ...runbook.Right) error {
	var missing []string
	for _, right := range rights {
		missing = append(missing, right.String())
	}
	return refuse(runbook.Do("Ask an administrator of the cluster to run this command, or to grant that."), "you may not %s",
		strings.Join(missing, ", "))
}

// fieldManager must not start with "kubectl". Flux undoes what such a manager wrote, and a claim's volumeName cannot be removed.
const fieldManager = "atmostone-plugin"

func (r Request) patchOptions() metav1.PatchOptions {
	return metav1.PatchOptions{FieldManager: fieldManager, DryRun: kube.DryRun(r.DryRun)}
}

package trash

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/plugin/output"
	marking "atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// Restore brings disks back from the trash.
type Restore struct {
	Request
	// AsClaim is another name for the claim.
	AsClaim string
	// Replace takes the name from a claim that has another disk.
	Replace bool
	Timeout time.Duration
}

// job is one disk's way back.
type job struct {
	Result
	volume *corev1.PersistentVolume
	marks  disks.Marks
	// wanted is the claim to create, unless a controller comes first.
	wanted *corev1.PersistentVolumeClaim
}

// plan is all that is checked before the first write.
type plan struct {
	name string
	// namespace is nil if it is gone.
	namespace *corev1.Namespace
	jobs      []*job
	done      []Result
}

// open returns the jobs that are not finished.
func (p *plan) open() []*job {
	return slices.DeleteFunc(slices.Clone(p.jobs), func(j *job) bool { return j.Action == Restored })
}

type claimsByName map[string]*corev1.PersistentVolumeClaim

func (r Restore) claims(ctx context.Context, namespace string) (claimsByName, error) {
	claims := claimsByName{}
	return claims, cluster.Each(ctx, r.Session.Client.CoreV1().PersistentVolumeClaims(namespace).List, metav1.ListOptions{},
		func(claim *corev1.PersistentVolumeClaim) { claims[claim.Name] = claim })
}

func (r Restore) plan(ctx context.Context, progress *output.Progress) (p plan, err error) {
	s, err := r.selection(ctx, progress)
	if err != nil {
		return p, err
	}
	if p.name = s.namespace; p.name == "" {
		return p, r.notInTrash(s)
	}
	claims, err := r.claims(ctx, p.name)
	if apierrors.IsForbidden(err) {
		return p, mayNot(kinds.Claim.Right("list", p.name, ""))
	} else if err != nil {
		return p, err
	}
	if p.jobs, err = r.choose(s, claims); err != nil {
		return p, err
	}
	if p.done = r.alreadyRestored(s, claims, p.jobs); len(p.jobs) == 0 && len(p.done) == 0 {
		return p, r.notInTrash(s)
	} else if len(p.jobs) == 0 {
		return p, nil
	}

	rights := []runbook.Right{
		kinds.Volume.Right("get", "", ""), kinds.Volume.Right("patch", "", ""), kinds.Claim.Right("create", p.name, ""),
	}
	switch namespace, err := r.Session.Client.CoreV1().Namespaces().Get(ctx, p.name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
		rights = append(rights, kinds.Namespace.Right("create", "", ""))
	case apierrors.IsForbidden(err):
		return p, mayNot(kinds.Namespace.Right("get", "", p.name))
	case err != nil:
		return p, err
	case namespace.DeletionTimestamp != nil:
		return p, refuse(runbook.Do("Nothing can be created there. Run this again once it is gone. To see what it waits for:",
			kinds.RefTo(namespace).Plugin("explain")), "namespace %s is still being deleted", p.name)
	default:
		p.namespace = namespace
	}
	for _, j := range p.jobs {
		if err := r.check(j, claims); err != nil {
			return p, err
		}
	}
	if r.Replace || slices.ContainsFunc(p.jobs, func(j *job) bool { return j.wouldLoseProtection(claims[j.wanted.Name]) }) {
		rights = append(rights, kinds.Claim.Right("patch", p.name, ""))
	}
	if r.Replace {
		rights = append(rights, kinds.Claim.Right("delete", p.name, ""), kinds.Pod.Right("list", p.name, ""),
			kinds.Pod.Right("delete", p.name, ""))
	}
	return p, r.requireRights(ctx, rights...)
}

// choose takes one disk for each name.
func (r Restore) choose(s selection, claims claimsByName) (jobs []*job, err error) {
	byClaim := map[string][]*corev1.PersistentVolume{}
	for _, volume := range s.marked {
		name := disks.MarksOf(volume).Claim.Name
		byClaim[name] = append(byClaim[name], volume)
	}
	for _, name := range slices.Sorted(maps.Keys(byClaim)) {
		volumes := byClaim[name]
		if r.Target.Kind != kinds.Volume {
			volumes = r.candidates(volumes, s, claims[cmp.Or(r.AsClaim, name)])
		}
		if len(volumes) > 1 {
			return nil, ambiguous("restore", volumes, r.Session.Now())
		}
		for _, volume := range volumes {
			j, err := r.newJob(volume)
			if err != nil {
				return nil, err
			}
			jobs = append(jobs, j)
		}
	}
	return jobs, nil
}

// candidates keeps a second run from undoing the first, which may have put another disk of this name into the trash.
func (r Restore) candidates(
	volumes []*corev1.PersistentVolume, s selection, present *corev1.PersistentVolumeClaim,
) []*corev1.PersistentVolume {
	if begun := slices.DeleteFunc(slices.Clone(volumes), disks.InTrash); len(begun) > 0 {
		return begun
	}
	return slices.DeleteFunc(volumes, func(volume *corev1.PersistentVolume) bool {
		marks := disks.MarksOf(volume)
		return present != nil && (present.UID == marks.ClaimUID || disks.RestoredAfter(s.byName[present.Spec.VolumeName], marks))
	})
}

func (r Restore) newJob(volume *corev1.PersistentVolume) (_ *job, err error) {
	j := &job{volume: volume, marks: disks.MarksOf(volume)}
	if fault := j.marks.Fault; fault != nil && !errors.Is(fault, disks.ErrCopy) {
		err = fault
	} else {
		j.wanted, err = marking.ClaimOf(volume)
	}
	if err != nil {
		return nil, refuse(runbook.Do("Take it out of the trash. It stays retained, and explain then gives the steps to bind it:",
			policy.KeepCommand(volume), kinds.RefTo(volume).Plugin("explain")), "pv %s cannot be restored: %w", volume.Name, err)
	}
	if r.AsClaim != "" && r.AsClaim != j.wanted.Name {
		// With the old labels and annotations, an operator or a GitOps tool would take it for its own.
		maps.DeleteFunc(j.wanted.Labels, func(key, _ string) bool { return key != disks.ProtectLabel })
		j.wanted.Name, j.wanted.Annotations = r.AsClaim, nil
	}
	j.Result = resultFor(kinds.RefTo(j.wanted), volume, Unfinished)
	return j, nil
}

// alreadyRestored finds the target's claims that an earlier run has finished.
func (r Restore) alreadyRestored(s selection, claims claimsByName, jobs []*job) (done []Result) {
	for _, name := range slices.Sorted(maps.Keys(claims)) {
		claim, volume := claims[name], s.byName[claims[name].Spec.VolumeName]
		if !disks.Live(claim) || !disks.Paired(claim, volume) || volume.Annotations[disks.RestoredKey] == "" ||
			slices.ContainsFunc(jobs, func(j *job) bool { return j.wanted.Name == name }) {
			continue
		}
		ref := kinds.Claim.Ref(claim.Namespace, name)
		named := r.names(ref, volume, s.namespace)
		if r.AsClaim != "" { // The volume no longer says which claim it came from.
			named = name == r.AsClaim && (named || r.Target.Kind == kinds.Claim && len(jobs) == 0)
		}
		if named {
			done = append(done, resultFor(ref, volume, AlreadyRestored))
		}
	}
	return done
}

// isTakenBy reports whether the claim, which has the job's name and may be nil, has another disk.
func (j *job) isTakenBy(claim *corev1.PersistentVolumeClaim) bool {
	return claim != nil && claim.Spec.VolumeName != "" && claim.Spec.VolumeName != j.volume.Name
}

// wouldLoseProtection reports whether the claim, which a controller has made and may be nil, lacks the label that protected the old one.
func (j *job) wouldLoseProtection(claim *corev1.PersistentVolumeClaim) bool {
	return claim != nil && disks.Labelled(j.wanted) == disks.Protected && disks.Labelled(claim) == disks.Ordinary
}

// check refuses a job that could not finish, as things stand.
func (r Restore) check(j *job, claims claimsByName) error {
	volume, present := kinds.RefTo(j.volume), claims[j.wanted.Name]
	var holder *corev1.PersistentVolumeClaim
	if ref := j.volume.Spec.ClaimRef; ref != nil && ref.UID != "" && disks.Paired(claims[ref.Name], j.volume) {
		holder = claims[ref.Name]
	}
	switch ref := j.volume.Spec.ClaimRef; {
	case j.volume.DeletionTimestamp != nil:
		return refuse(runbook.Do("The disk stays. Once the volume is gone, create it again from the manifest in atmostone's log.",
			volume.Kubectl("describe")),
			"pv %s is being deleted", volume)
	case holder != nil && holder.UID != j.marks.ClaimUID && holder != present && disks.Live(holder):
		return refuse(runbook.Do("To finish that restore:", volume.Plugin("restore", "--as-claim", holder.Name)),
			"pv %s is already being restored as pvc %s", volume, kinds.RefTo(holder))
	case holder != nil && (holder.UID == j.marks.ClaimUID || holder != present),
		ref != nil && ref.UID != "" && ref.Namespace != j.wanted.Namespace:
		return refuse(runbook.Do("See what holds it:", volume.Plugin("explain")), "pv %s is still bound to pvc %s/%s", volume,
			ref.Namespace, ref.Name)
	case j.isTakenBy(present) && r.AsClaim != "":
		return refuse(runbook.Do("Choose another name."), "pvc %s exists, with the volume %s", j.Claim, present.Spec.VolumeName)
	case present != nil && !disks.Fits(present, j.volume):
		return output.Curable{
			Err: fmt.Errorf("the new pvc %s does not fit its old disk, so nothing was changed:\nthe PVC asks for %s\npv %s offers %s",
				j.Claim, policy.Asked(present), volume, policy.Offered(j.volume)),
			Cure: runbook.Do("Restore it beside that PVC, and copy the data across:",
				volume.Plugin("restore", "--as-claim", j.wanted.Name+"-old")),
		}
	case j.isTakenBy(present) && !r.Replace:
		target := r.Target.Kind.Ref("", r.Target.Name)
		if r.Target.Kind.Namespaced {
			target = j.Claim
		}
		// One command, since a pasted block would run them all.
		text := "To see both disks, restore pv/" + volume.Name + " with --as-claim NAME. " +
			"To swap them, which deletes the PVC's pods and puts the newer disk into the trash:"
		return refuse(runbook.Do(text, target.Plugin("restore", "--replace")),
			"pvc %s exists again, on the newer disk pv %s", j.Claim, present.Spec.VolumeName)
	}
	return nil
}

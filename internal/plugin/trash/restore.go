package trash

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	marking "atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/runbook"
)

const roundInterval = 250 * time.Millisecond

// Run works in rounds, each of which looks at the cluster afresh. So a run may end at any point, and the next goes on from there.
func (r Restore) Run(ctx context.Context) (*Report, error) {
	progress := output.NewProgress(r.Stderr, r.Session.Now)
	defer progress.Done()
	p, err := r.plan(ctx, progress)
	if err != nil {
		return nil, err
	}
	if err := r.rehearse(ctx, p); err != nil {
		return nil, err
	}
	if r.Timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, r.Timeout)
		defer cancel()
	}
	report := &Report{DryRun: r.DryRun, goal: Restored}
	switch err := r.work(ctx, &p, progress); {
	case errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil:
		late := p.open()[0].Claim
		report.Error = fmt.Sprintf("pvc %s was not Bound to its old disk within %s", late, r.Timeout)
		report.waits = []runbook.Step{runbook.Do("To see what it waits for:", late.Plugin("explain"))}
	case ctx.Err() != nil && err != nil:
		report.Error = "interrupted"
	case err != nil:
		report.Error = err.Error()
	}
	for _, j := range p.jobs {
		report.Results = append(report.Results, j.Result)
	}
	report.Results = append(report.Results, p.done...)
	return report, nil
}

// rehearse sends the writes as dry runs, so that a quota or an admission policy does not stop the run halfway.
func (r Restore) rehearse(ctx context.Context, p plan) error {
	if r.DryRun || len(p.jobs) == 0 {
		return nil
	}
	r.DryRun, p.jobs = true, slices.Clone(p.jobs)
	for i, j := range p.jobs {
		p.jobs[i] = new(*j)
	}
	if err := r.round(ctx, &p, p.jobs); err != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("a dry run failed, so nothing was changed: %w", err)
	}
	return nil
}

func (r Restore) work(ctx context.Context, p *plan, progress *output.Progress) error {
	for first := true; len(p.open()) > 0; first = false {
		if !first {
			progress.Show(fmt.Sprintf("Waiting for PVCs to be Bound: %d of %d", len(p.jobs)-len(p.open()), len(p.jobs)))
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(roundInterval):
			}
		}
		// A conflict means that a controller has changed a volume, which the next round reads again.
		if err := r.round(ctx, p, p.open()); err != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}

// round takes every disk through one step before any takes the next. So the replicas of a set change their disks together.
func (r Restore) round(ctx context.Context, p *plan, open []*job) error {
	// The pods come first. One that was there while a displaced claim still was cannot be using the restored disk.
	pods, err := r.scheduledPods(ctx, p.name)
	if err != nil {
		return err
	}
	claims, err := r.claims(ctx, p.name)
	if err != nil {
		return err
	}
	steps := []func(*job, *corev1.PersistentVolumeClaim) error{
		func(j *job, present *corev1.PersistentVolumeClaim) error { return r.reserve(ctx, p, j, present) },
		func(j *job, present *corev1.PersistentVolumeClaim) error { return r.deleteDisplaced(ctx, j, present) },
		func(j *job, present *corev1.PersistentVolumeClaim) error { return r.deletePods(ctx, j, present, pods) },
		func(j *job, present *corev1.PersistentVolumeClaim) error { return r.bind(ctx, p, j, present) },
	}
	if r.DryRun {
		steps[len(steps)-1] = func(j *job, present *corev1.PersistentVolumeClaim) error { return r.tryBind(ctx, p, j, present) }
	}
	for _, step := range steps {
		for _, j := range open {
			if err := step(j, claims[j.wanted.Name]); err != nil {
				return fmt.Errorf("pvc %s: %w", j.Claim, err)
			}
		}
	}
	return nil
}

func (r Restore) scheduledPods(ctx context.Context, namespace string) (pods []*corev1.Pod, err error) {
	if !r.Replace {
		return nil, nil
	}
	err = cluster.Each(ctx, r.Session.Client.CoreV1().Pods(namespace).List, metav1.ListOptions{}, func(pod *corev1.Pod) {
		if pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	})
	return pods, err
}

// reserve comes before any claim is deleted or created, so that no controller's new claim can get another disk.
func (r Restore) reserve(ctx context.Context, p *plan, j *job, present *corev1.PersistentVolumeClaim) (err error) {
	core := r.Session.Client.CoreV1()
	if j.isTakenBy(present) {
		if !r.Replace {
			return fmt.Errorf("meanwhile it has got the new volume %s, so add --replace", present.Spec.VolumeName)
		}
		if err := r.displace(ctx, p, j, present); err != nil {
			return err
		}
	}
	if j.volume, err = r.reread(ctx, j.volume); err != nil {
		return err
	}
	switch ref := j.volume.Spec.ClaimRef; {
	case !disks.Retained(j.volume):
		return fmt.Errorf("meanwhile pv %s has left the trash", j.Volume)
	case ref == nil, ref.UID == j.marks.ClaimUID, ref.UID == "" && ref.Name != j.wanted.Name,
		j.volume.Status.Phase == corev1.VolumeReleased && !disks.Paired(present, j.volume):
		_, err = marking.Reserve(j.wanted.Namespace, j.wanted.Name).Write(ctx, core, j.volume, r.patchOptions())
	}
	return err
}

func (r Restore) reread(ctx context.Context, volume *corev1.PersistentVolume) (*corev1.PersistentVolume, error) {
	return r.Session.Client.CoreV1().PersistentVolumes().Get(ctx, volume.Name, metav1.GetOptions{})
}

// displace puts the newer disk into the trash itself, since the guard may be down, or may take it for disposable.
func (r Restore) displace(ctx context.Context, p *plan, j *job, claim *corev1.PersistentVolumeClaim) error {
	core, config, now := r.Session.Client.CoreV1(), r.Guard.Config, r.Session.Now()
	volume, err := core.PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil || !disks.Paired(claim, volume) {
		return ignore(err, apierrors.IsNotFound)
	}
	if disks.InTrash(volume) {
		j.Displaced = volume.Name
		return nil
	}
	deletion := marking.Deletion{Acknowledged: true, Namespace: p.namespace}
	if config.Disks.Trash.On() && config.Disks.LevelOf(claim, p.namespace, nil) != disks.Protected {
		deletion.PurgeAfter = now.Add(config.Disks.Trash.For(volume, now))
	}
	if _, err = marking.Mark(claim, volume, deletion, now).Write(ctx, core, volume, r.patchOptions()); err == nil {
		j.Displaced = volume.Name
	}
	return err
}

// deleteDisplaced labels the claim first, so that it goes with no word from the guard.
func (r Restore) deleteDisplaced(ctx context.Context, j *job, claim *corev1.PersistentVolumeClaim) error {
	if !j.isTakenBy(claim) || claim.DeletionTimestamp != nil && disks.Labelled(claim) == disks.Disposable {
		return nil
	}
	err := r.label(ctx, claim, "false")
	if err == nil {
		err = r.Session.Client.CoreV1().PersistentVolumeClaims(claim.Namespace).Delete(ctx, claim.Name, r.deleteOptions(claim))
	}
	reply := kube.Reply{Err: err}
	if _, down := reply.CallFailure(); r.DryRun && (down || reply.Denied()) {
		return nil // The guard has not seen the label.
	}
	return ignore(err, apierrors.IsNotFound)
}

func (r Restore) label(ctx context.Context, claim *corev1.PersistentVolumeClaim, protect string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"labels":{%q:%q}}}`, claim.UID, disks.ProtectLabel, protect)
	_, err := r.Session.Client.CoreV1().PersistentVolumeClaims(claim.Namespace).Patch(ctx, claim.Name, types.MergePatchType, patch,
		r.patchOptions())
	return err
}

func (r Restore) deletePods(ctx context.Context, j *job, claim *corev1.PersistentVolumeClaim, pods []*corev1.Pod) error {
	for _, pod := range pods {
		if !j.isTakenBy(claim) || !slices.Contains(disks.Mounted(&pod.Spec), claim.Name) {
			continue
		}
		err := r.Session.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, r.deleteOptions(pod))
		if err := ignore(err, apierrors.IsNotFound); err != nil {
			return err
		}
		if !slices.Contains(j.DeletedPods, pod.Name) {
			j.DeletedPods = append(j.DeletedPods, pod.Name)
		}
	}
	return nil
}

// bind creates the claim. Once that is Bound, one write puts the reclaim policy back and removes the marks.
func (r Restore) bind(ctx context.Context, p *plan, j *job, present *corev1.PersistentVolumeClaim) error {
	if present == nil {
		return r.createClaim(ctx, p, j)
	}
	if !disks.Fits(present, j.volume) && !j.isTakenBy(present) {
		return fmt.Errorf("it has been created anew, and pv %s cannot serve what it asks for", j.Volume)
	}
	if !disks.Live(present) || present.Status.Phase != corev1.ClaimBound || !disks.Paired(present, j.volume) ||
		j.volume.Status.Phase != corev1.VolumeBound {
		return nil
	}
	// Read after the volume, so that if the claim ends from here on, the guard's write makes ours conflict.
	still, err := r.Session.Client.CoreV1().PersistentVolumeClaims(present.Namespace).Get(ctx, present.Name, metav1.GetOptions{})
	if err != nil || still.UID != present.UID || !disks.Live(still) {
		return ignore(err, apierrors.IsNotFound)
	}
	if j.wouldLoseProtection(present) {
		if err := r.label(ctx, present, "true"); err != nil {
			return err
		}
	}
	change := marking.Unmark(j.marks.ReclaimPolicy)
	for _, key := range policy.AckKeys() {
		change.Metadata.Annotations[key] = nil
	}
	change.Metadata.Annotations[disks.RestoredKey] = new(r.Session.Now().UTC().Format(time.RFC3339))
	// The report must say what is stored, so an interrupt waits for this write.
	_, err = change.Write(context.WithoutCancel(ctx), r.Session.Client.CoreV1(), j.volume, r.patchOptions())
	if err == nil {
		j.Action = Restored
	}
	return err
}

// tryBind is as much of bind as a dry run can send.
func (r Restore) tryBind(ctx context.Context, p *plan, j *job, present *corev1.PersistentVolumeClaim) error {
	if present == nil {
		if err := r.createClaim(ctx, p, j); err != nil {
			return err
		}
	}
	j.Action = Restored
	return nil
}

func (r Restore) createClaim(ctx context.Context, p *plan, j *job) error {
	core, options := r.Session.Client.CoreV1(), metav1.CreateOptions{FieldManager: fieldManager, DryRun: kube.DryRun(r.DryRun)}
	if p.namespace == nil {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.name}}
		if slices.ContainsFunc(p.jobs, func(j *job) bool { return j.marks.NamespaceProtected }) {
			namespace.Labels = map[string]string{disks.ProtectLabel: "true"}
		}
		_, err := core.Namespaces().Create(ctx, namespace, options)
		if err = ignore(err, apierrors.IsAlreadyExists); err != nil || r.DryRun {
			return err
		}
		p.namespace = namespace
	}
	_, err := core.PersistentVolumeClaims(p.name).Create(ctx, j.wanted, options)
	return ignore(err, apierrors.IsAlreadyExists)
}

func (r Restore) deleteOptions(object metav1.Object) metav1.DeleteOptions {
	return metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(object.GetUID())), DryRun: kube.DryRun(r.DryRun)}
}

func ignore(err error, harmless func(error) bool) error {
	if harmless(err) {
		return nil
	}
	return err
}

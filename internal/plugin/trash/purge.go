package trash

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	marking "atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// Purge destroys disks in the trash now.
type Purge struct {
	Request
	Reason string
	// Yes stands for the answer that would be read from In.
	Yes bool
	In  io.Reader
}

// Run puts each reclaim policy back. Once the context ends, it waits for the write in flight, and starts no other.
func (p Purge) Run(ctx context.Context) (*Report, error) {
	progress := output.NewProgress(p.Stderr, p.Session.Now)
	defer progress.Done()
	volumes, err := p.plan(ctx, progress)
	if err != nil {
		return nil, err
	}
	progress.Done()
	if !p.Yes && !p.DryRun {
		if err := p.confirm(ctx, volumes); err != nil {
			return nil, err
		}
		// While the question was open, a new volume may have come to share a disk.
		if err := p.check(ctx, volumes, progress); err != nil {
			return nil, err
		}
	}
	report := &Report{DryRun: p.DryRun, goal: Purged}
	for i, volume := range volumes {
		result := resultFor(disks.MarksOf(volume).Claim, volume, Unfinished)
		if ctx.Err() != nil {
			report.Error = cmp.Or(report.Error, "interrupted")
		}
		if report.Error == "" {
			switch err := p.write(context.WithoutCancel(ctx), volume); {
			case apierrors.IsConflict(err):
				report.Error = fmt.Sprintf("pv %s has changed since it was checked", volume.Name)
			case err != nil:
				report.Error = fmt.Sprintf("pv %s: %s", volume.Name, kube.Cause(err))
			default:
				result.Action = Purged
			}
			progress.Show(fmt.Sprintf("Done: %d of %d", i+1, len(volumes)))
		}
		report.Results = append(report.Results, result)
	}
	return report, nil
}

func (p Purge) plan(ctx context.Context, progress *output.Progress) ([]*corev1.PersistentVolume, error) {
	s, err := p.selection(ctx, progress)
	switch {
	case err != nil:
		return nil, err
	case len(s.marked) == 0:
		return nil, p.notInTrash(s)
	case len(s.marked) > 1 && p.Target.Kind == kinds.Claim:
		return nil, ambiguous("purge", s.marked, p.Session.Now())
	}
	if err := p.check(ctx, s.marked, progress); err != nil {
		return nil, err
	}
	return s.marked, p.requireRights(ctx, kinds.Volume.Right("patch", "", s.marked[0].Name))
}

// check refuses them all if one may not be purged.
func (p Purge) check(ctx context.Context, volumes []*corev1.PersistentVolume, progress *output.Progress) error {
	sharing := marking.NewSharing(volumes)
	if err := eachVolume(ctx, p.Session, "", progress, sharing.See); err != nil {
		return err
	}
	for _, volume := range volumes {
		ref, why := kinds.RefTo(volume), ""
		cure := runbook.Do("To take it out of the trash, and leave it retained:", policy.KeepCommand(volume))
		switch marks := disks.MarksOf(volume); {
		case marks.Fault != nil:
			why = marks.Fault.Error()
		case !disks.InTrash(volume):
			why, cure = "it is being restored", runbook.Do("To finish that:", ref.Plugin("restore"))
		case volume.Status.Phase != corev1.VolumeReleased:
			why, cure = "Kubernetes has not yet released it from its PVC",
				runbook.Do("If that lasts, see what holds it:", ref.Plugin("explain"))
		case marks.ReclaimPolicy == corev1.PersistentVolumeReclaimRetain:
			why = "its reclaim policy was Retain before it went into the trash"
		case sharing.With(volume) != "":
			why = "pv " + sharing.With(volume) + " has the same storage, and would lose its data too"
		default:
			continue
		}
		return refuse(cure, "pv %s cannot be purged: %s", volume.Name, why)
	}
	return nil
}

func (p Purge) confirm(ctx context.Context, volumes []*corev1.PersistentVolume) error {
	out := output.New(p.Stderr)
	out.Sayf(output.Bad, "This destroys %s for good.", runbook.Count(len(volumes), "disk"))
	var rows []output.Row
	for _, volume := range volumes {
		marks := disks.MarksOf(volume)
		rows = append(rows, output.Cells(output.Plain, marks.Claim.String(), volume.Name, volume.Spec.Capacity.Storage().String(),
			runbook.Age(marks.Deleted.Sub(volume.CreationTimestamp.Time))))
	}
	out.Gap()
	out.Table([]string{"PVC", "VOLUME", "SIZE", "IN USE FOR"}, rows)
	out.Gap()
	return out.Confirm(ctx, p.In, fmt.Sprintf("To go on, type %s:", p.Target.Name), p.Target.Name, "--yes")
}

// write acknowledges in the same request, which the API server admits also while the guard is down.
func (p Purge) write(ctx context.Context, volume *corev1.PersistentVolume) error {
	change := marking.Unmark(disks.MarksOf(volume).ReclaimPolicy)
	annotations := change.Metadata.Annotations
	annotations[policy.DataLoss.Key()], annotations[policy.AckUIDKey] = new(policy.AckAccepted), new(string(volume.UID))
	annotations[policy.AckTimeKey], annotations[policy.AckReasonKey] = new(p.Session.Now().UTC().Format(time.RFC3339Nano)), nil
	if p.Reason != "" {
		annotations[policy.AckReasonKey] = &p.Reason
	}
	_, err := change.Write(ctx, p.Session.Client.CoreV1(), volume, p.patchOptions())
	return err
}

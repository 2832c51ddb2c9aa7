package trash

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/internal/disks"
	"atmostone.io/atmostone/internal/kinds"
	"atmostone.io/atmostone/internal/plugin/cluster"
	"atmostone.io/atmostone/internal/plugin/display"
	"atmostone.io/atmostone/internal/risk"
	marking "atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/internal/wording"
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
	progress := display.NewProgress(p.Stderr, p.Session.Now)
	defer progress.Done()
	volumes, err := p.plan(ctx, progress)
	if err != nil {
		return nil, err
	}
	progress.Done()
	if err := p.confirm(ctx, volumes); err != nil {
		return nil, err
	}
	report := &Report{DryRun: p.DryRun, goal: Purged}
	for i, volume := range volumes {
		result := resultFor(disks.MarksOf(volume).Claim, volume, Unfinished)
		if ctx.Err() != nil {
			report.Error = cmp.Or(report.Error, "interrupted")
		}
		if report.Error == "" {
			if err := p.write(context.WithoutCancel(ctx), volume); err != nil {
				report.Error = fmt.Sprintf("pv %s: %s", volume.Name, cluster.Cause(err))
			} else {
				result.Action = Purged
			}
			progress.Show(fmt.Sprintf("Done: %d of %d", i+1, len(volumes)))
		}
		report.Results = append(report.Results, result)
	}
	return report, nil
}

func (p Purge) plan(ctx context.Context, progress *display.Progress) ([]*corev1.PersistentVolume, error) {
	s, err := p.selection(ctx, progress)
	switch {
	case err != nil:
		return nil, err
	case len(s.marked) == 0:
		return nil, p.notInTrash(s)
	case len(s.marked) > 1 && p.Target.Kind == kinds.Claim:
		return nil, ambiguous("purge", s.marked, p.Session.Now())
	}
	sharing := marking.NewSharing(s.marked)
	if err := eachVolume(ctx, p.Session, "", progress, sharing.See); err != nil {
		return nil, err
	}
	for _, volume := range s.marked {
		if why := whyNotPurge(volume, sharing); why != "" {
			return nil, refuse(runbook.Do("To take it out of the trash, and leave it retained:", wording.KeepCommand(volume)),
				"pv %s cannot be purged: %s", volume.Name, why)
		}
	}
	return s.marked, p.requireRights(ctx, right("patch", kinds.Volume, "", s.marked[0].Name))
}

func whyNotPurge(volume *corev1.PersistentVolume, sharing *marking.Sharing) string {
	switch marks := disks.MarksOf(volume); {
	case marks.Fault != nil:
		return marks.Fault.Error()
	case !disks.InTrash(volume):
		return "it is being restored"
	case volume.Status.Phase != corev1.VolumeReleased:
		return "its PVC still exists"
	case marks.ReclaimPolicy == corev1.PersistentVolumeReclaimRetain:
		return "its reclaim policy was Retain before it went there"
	case sharing.With(volume) != "":
		return "pv " + sharing.With(volume) + " has the same storage"
	}
	return ""
}

func (p Purge) confirm(ctx context.Context, volumes []*corev1.PersistentVolume) error {
	if p.Yes || p.DryRun {
		return nil
	}
	out := display.New(p.Stderr)
	out.Sayf(display.Bad, "This destroys %s for good.", runbook.Count(len(volumes), "disk"))
	var rows []display.Row
	for _, volume := range volumes {
		marks := disks.MarksOf(volume)
		rows = append(rows, display.Cells(display.Plain, marks.Claim.String(), volume.Name, volume.Spec.Capacity.Storage().String(),
			runbook.Age(marks.Deleted.Sub(volume.CreationTimestamp.Time))))
	}
	out.Gap()
	out.Table([]string{"PVC", "VOLUME", "SIZE", "IN USE FOR"}, rows)
	out.Gap()
	switch answer := out.Ask(ctx, p.In, fmt.Sprintf("To go on, type %s:", p.Target.Name)); answer {
	case p.Target.Name:
		return nil
	case "":
		return errors.New("not confirmed, so nothing was changed (in a script, pass --yes)")
	default:
		return fmt.Errorf("%q is not %q, so nothing was changed", answer, p.Target.Name)
	}
}

// write acknowledges in the same request, which the API server admits also while the guard is down.
func (p Purge) write(ctx context.Context, volume *corev1.PersistentVolume) error {
	change := marking.Unmark(disks.MarksOf(volume).ReclaimPolicy)
	annotations := change.Metadata.Annotations
	annotations[risk.DataLoss.Key()], annotations[risk.UIDKey] = new(risk.Accepted), new(string(volume.UID))
	annotations[risk.TimeKey], annotations[risk.ReasonKey] = new(p.Session.Now().UTC().Format(time.RFC3339Nano)), nil
	if p.Reason != "" {
		annotations[risk.ReasonKey] = &p.Reason
	}
	_, err := change.Write(ctx, p.Session.Client.CoreV1(), volume, p.patchOptions())
	return err
}

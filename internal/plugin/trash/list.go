// Package trash has the verbs trash, restore and purge, and what scan and explain say about the trash. None needs a running guard.
package trash

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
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
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

type Listing struct {
	// Namespace is empty for the whole cluster.
	Namespace string     `json:"namespace,omitempty"`
	Guard     kube.Guard `json:"guard"`
	// Disks has the one that was deleted last at its end.
	Disks []Disk `json:"disks"`
	Bytes int64  `json:"bytes"`

	now time.Time
}

// Disk is one volume in the trash.
type Disk struct {
	Claim   kinds.Ref `json:"claim"`
	Volume  string    `json:"volume"`
	Handle  string    `json:"handle"`
	Bytes   int64     `json:"bytes"`
	Deleted time.Time `json:"deleted,omitzero"`
	// DeletedBy comes from the history, which may not have it.
	DeletedBy    string `json:"deletedBy,omitempty"`
	Acknowledged bool   `json:"acknowledged"`
	// PurgeAfter is zero for a disk that the guard never purges.
	PurgeAfter time.Time `json:"purgeAfter,omitzero"`
	// WasRetained means that its reclaim policy was Retain before it went there, so that nothing purges it.
	WasRetained bool `json:"wasRetained,omitzero"`
	// Restoring means that a restore has begun, and has not finished.
	Restoring bool `json:"restoring,omitzero"`
	// Fault says why its marks cannot be trusted.
	Fault string `json:"fault,omitempty"`
}

// List reads the marked volumes, and the history for who deleted their claims.
func List(ctx context.Context, s *kube.Session, guard kube.Guard, namespace string, progress *output.Progress) (*Listing, error) {
	defer progress.Done()
	l := &Listing{Namespace: namespace, Guard: guard, now: s.Now()}
	var deleters map[types.UID]string
	if store, err := s.FindHistory(ctx, guard); err == nil {
		if recorded, err := store.Read(ctx); err == nil {
			deleters = recorded.Deleters()
		}
	}
	err := eachVolume(ctx, s, marking.Selector, progress, func(volume *corev1.PersistentVolume) {
		marks := disks.MarksOf(volume)
		if namespace != "" && marks.Claim.Namespace != namespace || !disks.Retained(volume) {
			return
		}
		disk := Disk{
			Claim: marks.Claim, Volume: volume.Name, Handle: marking.Handle(volume), Bytes: volume.Spec.Capacity.Storage().Value(),
			Deleted: marks.Deleted, DeletedBy: deleters[marks.ClaimUID], Acknowledged: marking.Acknowledged(volume, guard.Config),
			Restoring: !disks.InTrash(volume), WasRetained: marks.ReclaimPolicy == corev1.PersistentVolumeReclaimRetain,
		}
		if !disk.Restoring && !disk.WasRetained {
			disk.PurgeAfter = guard.Config.Disks.Trash.Goes(volume, l.now)
		}
		if marks.Fault != nil {
			disk.Fault = marks.Fault.Error()
		}
		l.Disks, l.Bytes = append(l.Disks, disk), l.Bytes+disk.Bytes
	})
	slices.SortFunc(l.Disks, func(a, b Disk) int {
		return cmp.Or(a.Deleted.Compare(b.Deleted), cmp.Compare(a.Claim.String(), b.Claim.String()))
	})
	return l, err
}

func eachVolume(
	ctx context.Context, s *kube.Session, selector string, progress *output.Progress, visit func(*corev1.PersistentVolume),
) error {
	count := 0
	err := cluster.Each(ctx, s.Client.CoreV1().PersistentVolumes().List, metav1.ListOptions{LabelSelector: selector},
		func(volume *corev1.PersistentVolume) {
			if count++; count%100 == 0 {
				progress.Read(kinds.Volume.Plural, count)
			}
			visit(volume)
		})
	switch {
	case apierrors.IsForbidden(err):
		return mayNot(kinds.Volume.Right("list", "", ""))
	case err != nil:
		return fmt.Errorf("listing the volumes: %w", err)
	}
	return nil
}

// Code is that of a listing, whatever it holds.
func (l *Listing) Code() output.ExitCode { return output.ExitClean }

// Print writes a row for each disk, and the commands for the last.
func (l *Listing) Print(out *output.Printer) {
	scope := "The trash"
	if l.Namespace != "" {
		scope += " of namespace " + l.Namespace
	}
	if len(l.Disks) == 0 {
		out.Say(output.Plain, scope+" is empty.", l.caveat())
		return
	}
	out.Sayf(output.Strong, "%s holds %s (%s).", scope, runbook.Count(len(l.Disks), "disk"), runbook.Size(l.Bytes))
	out.Say(output.Caution, l.caveat())
	if l.Guard.Presence != kube.NotRegistered {
		out.Say(output.Plain, l.Guard.Caveat())
	}
	var rows []output.Row
	var faults []string
	for _, disk := range l.Disks {
		deleted := "unknown"
		if !disk.Deleted.IsZero() {
			deleted = runbook.Age(l.now.Sub(disk.Deleted)) + " ago"
		}
		by := strings.TrimPrefix(cmp.Or(disk.DeletedBy, "unknown"), policy.AccountPrefix)
		rows = append(rows, output.Cells(output.Plain, disk.Claim.String(), disk.Volume, runbook.Size(disk.Bytes), deleted, by,
			disk.goes(l.now)))
		if disk.Fault != "" {
			faults = append(faults, "pv "+disk.Volume+": "+disk.Fault)
		}
	}
	out.Gap()
	out.Table([]string{"PVC", "VOLUME", "SIZE", "DELETED", "BY", "PURGED"}, rows)
	out.Section(output.Caution, "atmostone never purges these:", faults)
	out.Gap()
	out.Step("", runbook.Do("To bring one back:", kinds.Volume.Ref("", l.Disks[len(l.Disks)-1].Volume).Plugin("restore")))
}

func (l *Listing) caveat() string {
	switch {
	case l.Guard.Presence == kube.NotRegistered:
		return "atmostone is not installed, or is turned off. So nothing goes there, and nothing is purged until it runs again."
	case !l.Guard.Config.Disks.Trash.On():
		return "The trash is off, so nothing goes there, and nothing is purged by itself."
	case !l.Guard.Config.Retention().On():
		return "The rule volume is in audit mode, so a PVC that is deleted now does not go there."
	}
	return ""
}

func (d Disk) goes(now time.Time) string {
	switch {
	case d.Restoring:
		return "never: its restore has not finished"
	case d.WasRetained:
		return "never: it was retained before"
	case d.Fault != "":
		return "never: see below"
	case d.PurgeAfter.IsZero():
		return "only by hand"
	case d.PurgeAfter.Before(now):
		return "due now"
	}
	return "in " + runbook.Age(d.PurgeAfter.Sub(now))
}

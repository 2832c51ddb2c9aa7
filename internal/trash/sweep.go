package trash

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
)

const Selector = disks.TrashLabel + "=true"

const (
	// batchSize bounds the memory of a round, and the time between its look at the other volumes and its last write.
	batchSize    = 500
	roundTimeout = 5 * time.Minute
	// reboundFor gives a restore that was interrupted the time to be run again.
	reboundFor = time.Hour
	// seasoned is the age from which a disk is unlikely to be a test's.
	seasoned = 24 * time.Hour
)

// Sweeper empties the trash. Replicas need no leader, since each write names the version that it read.
type Sweeper struct {
	o       Options
	journal *journal

	volumes, bytes, unacknowledged prometheus.Gauge
}

func newSweeper(o Options, j *journal) *Sweeper {
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(o.Metrics).NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	return &Sweeper{
		o: o, journal: j,
		volumes: gauge("atmostone_trash_volumes", "Volumes in the trash, as of the last sweep."),
		bytes:   gauge("atmostone_trash_bytes", "The capacity of the volumes in the trash."),
		unacknowledged: gauge("atmostone_trash_unacknowledged_volumes",
			"Volumes in the trash that were over a day old, and whose loss nobody has acknowledged."),
	}
}

// Run sweeps until the context ends. It logs a failure only when it differs from the last.
func (s *Sweeper) Run(ctx context.Context) {
	if !s.o.Config.Disks.Trash.On() {
		return
	}
	var logged string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := s.Sweep(ctx)
		if err == nil || ctx.Err() != nil {
			logged = ""
			return
		}
		if s.journal.sweepFailures.Inc(); err.Error() != logged {
			logged = err.Error()
			s.o.Log.Error("the trash cannot be swept, and keeps its disks", "error", err)
		}
	}, s.o.Interval)
}

// Sweep goes on until it finds nothing more to do, which also leaves the gauges right.
func (s *Sweeper) Sweep(ctx context.Context) error {
	for {
		if written, err := s.round(ctx); written == 0 || err != nil {
			return err
		}
	}
}

func (s *Sweeper) round(ctx context.Context) (written int, failed error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	due, rebound, err := s.survey(ctx, time.Now())
	if err != nil {
		return 0, fmt.Errorf("listing the marked volumes: %w", err)
	}
	sharing := NewSharing(due)
	if len(due) > 0 {
		if err := s.each(ctx, "", sharing.See); err != nil {
			return 0, fmt.Errorf("listing the volumes: %w", err)
		}
	}
	unmark := func(volume *corev1.PersistentVolume, policy corev1.PersistentVolumeReclaimPolicy) bool {
		_, err := Unmark(policy).Write(ctx, s.o.Core, volume, ownWrite)
		if err == nil {
			written++
		} else if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) { // Another replica, or a restore, came first.
			failed = cmp.Or(failed, fmt.Errorf("pv %s: %w", volume.Name, err))
		}
		return err == nil
	}
	for _, volume := range rebound {
		unmark(volume, "")
	}
	for _, volume := range due {
		m, policy := move{kind: history.Purged, volume: volume}, disks.MarksOf(volume).ReclaimPolicy
		if other := sharing.With(volume); other != "" {
			m.why, policy = "It was not purged, since pv "+other+" has the same storage.", corev1.PersistentVolumeReclaimRetain
		}
		if policy == corev1.PersistentVolumeReclaimRetain {
			m.kind = history.Kept
		}
		if unmark(volume, policy) {
			s.journal.moved(m)
		}
	}
	return written, failed
}

// survey sets the gauges. It returns a batch of the volumes that are due, and of those that another claim has long taken.
func (s *Sweeper) survey(ctx context.Context, now time.Time) (due, rebound []*corev1.PersistentVolume, err error) {
	var volumes, bytes, unacknowledged float64
	err = s.each(ctx, Selector, func(volume *corev1.PersistentVolume) {
		if !disks.InTrash(volume) {
			ref := volume.Spec.ClaimRef
			if ref != nil && ref.UID != "" && now.Sub(disks.InPhaseSince(volume)) > reboundFor && len(rebound) < batchSize {
				rebound = append(rebound, volume.DeepCopy())
			}
			return
		}
		volumes, bytes = volumes+1, bytes+volume.Spec.Capacity.Storage().AsApproximateFloat64()
		if !Acknowledged(volume, s.o.Config) && disks.MarksOf(volume).Deleted.Sub(volume.CreationTimestamp.Time) > seasoned {
			unacknowledged++
		}
		if s.o.Config.Disks.Trash.Due(volume, now) && len(due) < batchSize {
			due = append(due, volume.DeepCopy())
		}
	})
	if err == nil {
		s.volumes.Set(volumes)
		s.bytes.Set(bytes)
		s.unacknowledged.Set(unacknowledged)
	}
	return due, rebound, err
}

func (s *Sweeper) each(ctx context.Context, selector string, visit func(*corev1.PersistentVolume)) error {
	return cluster.Each(ctx, s.o.Core.PersistentVolumes().List, metav1.ListOptions{LabelSelector: selector}, visit)
}

// Acknowledged reports whether somebody accepted the loss of a disk in the trash: at its claim's delete, or on the volume since.
func Acknowledged(volume *corev1.PersistentVolume, config policy.Config) bool {
	marks := disks.MarksOf(volume)
	now := time.Now()
	since := config.CheckReason(policy.DataLoss.On(volume, now, now.Sub(marks.Deleted.Add(-config.AcknowledgementTTL))))
	return marks.Acknowledged || since.State == policy.AckValid
}

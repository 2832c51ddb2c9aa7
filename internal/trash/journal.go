package trash

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// guardUser stands for the guard in the log and the history.
const guardUser = "atmostone"

// journal gives each disk that enters or leaves the trash a log line, an Event and a history entry.
type journal struct {
	o                           Options
	keepFailures, sweepFailures prometheus.Counter
}

func newJournal(o Options) *journal {
	failures := promauto.With(o.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "atmostone_trash_failures_total", Help: "Failed attempts to put a disk into the trash, or to sweep it.",
	}, []string{"task"})
	return &journal{o: o, keepFailures: failures.WithLabelValues("keep"), sweepFailures: failures.WithLabelValues("sweep")}
}

// move is one disk's way into or out of the trash.
type move struct {
	kind history.Kind
	// volume has its marks.
	volume *corev1.PersistentVolume
	// user is empty for the guard itself.
	user string
	// why is a sentence, for a disk that the guard would have purged.
	why string
}

var moveWords = map[history.Kind]struct{ reason, outcome string }{
	history.Trashed:       {"Trashed", "is in the trash"},
	history.Restored:      {"Restored", "is being restored from the trash"},
	history.Purged:        {"Purged", "was purged from the trash"},
	history.Kept:          {"Kept", "has left the trash, and is retained"},
	history.VolumeDeleted: {"VolumeDeleted", "is retained, but its volume is being deleted"},
}

func (j *journal) moved(m move) {
	claim, handle, user := disks.MarksOf(m.volume).Claim, Handle(m.volume), cmp.Or(m.user, guardUser)
	words, eventType := moveWords[m.kind], corev1.EventTypeNormal
	line := []slog.Attr{
		slog.String("action", string(m.kind)), slog.String("volume", m.volume.Name), slog.String("handle", handle),
		slog.Any("claim", claim), slog.String("user", user),
	}
	switch {
	case m.kind == history.Trashed:
		purgeAfter := m.volume.Annotations[disks.PurgeAfterKey]
		// The volume may be deleted later, while the guard is down.
		line = append(line, slog.String("purgeAfter", purgeAfter), slog.Any("manifest", manifest(m.volume)))
		words.outcome += " (purge after: " + runbook.Excerpt(purgeAfter) + ")"
	case m.kind == history.VolumeDeleted:
		line, eventType = append(line, slog.Any("manifest", manifest(m.volume))), corev1.EventTypeWarning
	case m.why != "":
		line, eventType = append(line, slog.String("why", m.why)), corev1.EventTypeWarning
	}
	j.o.Log.LogAttrs(context.Background(), slog.LevelInfo, "trash", line...)

	text := fmt.Sprintf("The disk %s of pvc %s %s. %s", runbook.Excerpt(handle), claim, words.outcome, m.why)
	j.o.Events.Event(m.volume, eventType, words.reason, runbook.Printable(strings.TrimSpace(text)))

	caller := policy.Automation
	if m.user != "" {
		caller = j.o.Config.Caller(m.user)
	}
	e := history.NewEntry(m.kind, user, caller, claim, time.Now())
	e.Summary = m.why
	e.Objects = []history.Object{{
		Namespace: claim.Namespace, Name: claim.Name, UID: cmp.Or(claim.UID, m.volume.UID), Volume: m.volume.Name,
		Handle: runbook.Excerpt(handle),
	}}
	j.o.History.Add(e)
}

func (j *journal) failedToKeep(claim *corev1.PersistentVolumeClaim, f *Failure) {
	cause := f.Runbook.Lines()[0]
	j.keepFailures.Inc()
	j.o.Log.Error("trash", "action", "failed", "volume", claim.Spec.VolumeName, "claim", kinds.RefTo(claim), "waits", f.Refuses,
		"error", cause)
	j.o.Events.Event(claim, corev1.EventTypeWarning, "TrashFailed", cause)
}

// manifest makes a marked volume again, reserved for its claim, so that restore can take it from there.
func manifest(volume *corev1.PersistentVolume) *corev1.PersistentVolume {
	again := &corev1.PersistentVolume{
		TypeMeta:   metav1.TypeMeta{APIVersion: kinds.Volume.APIVersion, Kind: kinds.Volume.Name},
		ObjectMeta: metav1.ObjectMeta{Name: volume.Name, Labels: volume.Labels, Annotations: volume.Annotations},
		Spec:       volume.Spec,
	}
	claim := disks.MarksOf(volume).Claim
	again.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}
	again.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	return again
}

package disks

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/policy/kinds"
)

// The marks, which are all that the trash stores.
const (
	// TrashLabel with the value "true" marks a volume. Without it the annotations mean nothing.
	TrashLabel = "atmostone.io/trash"
	// PurgeAfterKey is a time in RFC 3339, or Never.
	PurgeAfterKey = "atmostone.io/purge-after"
	Never         = "never"
	// RecordKey holds a [Record], in a JSON object that is also the claim's manifest.
	RecordKey = "atmostone.io/deleted-claim"
)

// RestoredKey is the time, in RFC 3339, at which restore last took the volume out of the trash.
const RestoredKey = "atmostone.io/restored-at"

// TrashManager is the field manager of the guard's own writes to volumes, which no webhook is sent.
const TrashManager = "atmostone-trash"

const RecordVersion = 1

// Record is how a volume came to be marked.
type Record struct {
	Version int `json:"version"`
	// ReclaimPolicy is the one to put back.
	ReclaimPolicy corev1.PersistentVolumeReclaimPolicy `json:"reclaimPolicy"`
	ClaimUID      types.UID                            `json:"claimUID"`
	// VolumeUID tells the volume from a copy, whose disk another cluster may be using.
	VolumeUID    types.UID `json:"volumeUID"`
	Deleted      time.Time `json:"deleted"`
	Acknowledged bool      `json:"acknowledged,omitempty"`
	// NamespaceProtected means that the claim's namespace had that label.
	NamespaceProtected bool `json:"namespaceProtected,omitempty"`
}

// Marks are what a marked volume says.
type Marks struct {
	Record
	Claim kinds.Ref
	// PurgeAfter is zero for never, and for a mark that cannot be trusted.
	PurgeAfter time.Time
	// Fault says why the record cannot be trusted. It is [ErrCopy], or else the record is empty.
	Fault error
}

// ErrCopy is the fault of marks that were made for another volume.
var ErrCopy = errors.New("its marks were copied from another volume, whose disk may be in use elsewhere")

func Marked(volume *corev1.PersistentVolume) bool { return volume.Labels[TrashLabel] == "true" }

// MarksOf reads those of a marked volume.
func MarksOf(volume *corev1.PersistentVolume) (m Marks) {
	var stored struct {
		Record
		Metadata struct{ Namespace, Name string }
	}
	err := json.Unmarshal([]byte(volume.Annotations[RecordKey]), &stored)
	switch {
	case stored.Version > RecordVersion:
		m.Fault = fmt.Errorf("its annotation %s has version %d, and this program knows %d", RecordKey, stored.Version, RecordVersion)
	case err != nil || stored.Version != RecordVersion || stored.ClaimUID == "" || stored.ReclaimPolicy == "" || stored.Metadata.Name == "":
		m.Fault = fmt.Errorf("its annotation %s cannot be read", RecordKey)
	default:
		m.Record, m.Claim = stored.Record, kinds.Claim.Ref(stored.Metadata.Namespace, stored.Metadata.Name)
		m.Claim.UID = stored.ClaimUID
	}
	switch ref := volume.Spec.ClaimRef; {
	case m.Fault != nil && ref != nil:
		m.Claim = kinds.Claim.Ref(ref.Namespace, ref.Name)
	case m.Fault != nil:
	case m.VolumeUID != volume.UID:
		m.Fault = ErrCopy
	default:
		m.PurgeAfter, _ = time.Parse(time.RFC3339, volume.Annotations[PurgeAfterKey])
	}
	return m
}

// InTrash reports whether the volume is marked, retained, and still names the claim that was deleted.
// If the record cannot be read, any claim that has let go of it will do.
func InTrash(volume *corev1.PersistentVolume) bool {
	ref := volume.Spec.ClaimRef
	if !Marked(volume) || !Retained(volume) || ref == nil || ref.UID == "" {
		return false
	}
	recorded := MarksOf(volume).ClaimUID
	return recorded == ref.UID || recorded == "" && volume.Status.Phase == corev1.VolumeReleased
}

// Goes returns when a volume in the trash is due, or the zero time for never. Its claim may have outlasted the mark,
// so it must also have been Released for Min.
func (r Retention) Goes(volume *corev1.PersistentVolume, now time.Time) time.Time {
	after := MarksOf(volume).PurgeAfter
	if after.IsZero() || !r.On() || volume.DeletionTimestamp != nil {
		return time.Time{}
	}
	released := now
	if volume.Status.Phase == corev1.VolumeReleased {
		released = InPhaseSince(volume)
	}
	if earliest := released.Add(r.Min); earliest.After(after) {
		return earliest
	}
	return after
}

// Due reports whether the volume is in the trash, and its time has passed.
func (r Retention) Due(volume *corev1.PersistentVolume, now time.Time) bool {
	goes := r.Goes(volume, now)
	return InTrash(volume) && volume.Status.Phase == corev1.VolumeReleased && !goes.IsZero() && !goes.After(now)
}

// InPhaseSince returns when the volume entered its phase, or else when it was created.
func InPhaseSince(volume *corev1.PersistentVolume) time.Time {
	if since := volume.Status.LastPhaseTransitionTime; since != nil {
		return since.Time
	}
	return volume.CreationTimestamp.Time
}

// RestoredAfter reports whether a volume, which may be nil, came back from the trash after another disk had gone there.
// Then it was chosen over that disk, and is no new and empty one.
func RestoredAfter(volume *corev1.PersistentVolume, other Marks) bool {
	if volume == nil {
		return false
	}
	restored, err := time.Parse(time.RFC3339, volume.Annotations[RestoredKey])
	return err == nil && !restored.Before(other.Deleted)
}

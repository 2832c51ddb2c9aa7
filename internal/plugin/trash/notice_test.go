package trash

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/plugin/kube"
	marking "atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy/disks"
)

func TestAnAcknowledgedOldDiskHidesNoOther(t *testing.T) {
	now := time.Now()
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "data", UID: "new"}}
	claim.Spec.VolumeName = "new"
	old := func(name string, age time.Duration, acknowledged bool) *corev1.PersistentVolume {
		earlier := claim.DeepCopy()
		earlier.UID = types.UID(name)
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(now.Add(-age))}}
		volume.Spec.ClaimRef, volume.Spec.PersistentVolumeReclaimPolicy = &corev1.ObjectReference{UID: earlier.UID}, corev1.PersistentVolumeReclaimDelete
		marks := marking.Mark(earlier, volume, marking.Deletion{Acknowledged: acknowledged}, now).Metadata.Annotations
		volume.Annotations = map[string]string{disks.RecordKey: *marks[disks.RecordKey]}
		return volume
	}
	contents := Contents{byClaim: map[types.NamespacedName][]*corev1.PersistentVolume{
		{Namespace: "db", Name: "data"}: {old("meant", 48*time.Hour, true), old("missed", time.Hour, false)},
	}}
	notice, found := contents.NewDisk(claim, nil, kube.Guard{Config: config.Default()}, now)
	if !found || notice.Accepted || !strings.Contains(notice.Detail, "pv missed") {
		t.Errorf("got %+v", notice)
	}
}

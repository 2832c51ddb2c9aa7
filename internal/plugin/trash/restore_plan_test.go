package trash

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/internal/plugin/kube"
	marking "atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

func claimOn(volume string, uid types.UID, size string) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "data", UID: uid}}
	claim.Spec.VolumeName, claim.Spec.Resources.Requests = volume, corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}
	return claim
}

// inTrash is the volume of a deleted claim db/data, whose UID was the volume's name.
func inTrash(name string) *corev1.PersistentVolume {
	claim, volume := claimOn(name, types.UID(name), "1Gi"), &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}}
	volume.Spec.Capacity, volume.Spec.PersistentVolumeReclaimPolicy = claim.Spec.Resources.Requests, corev1.PersistentVolumeReclaimDelete
	volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: "db", Name: "data", UID: claim.UID}
	change := marking.Mark(claim, volume, marking.Deletion{}, time.Now())
	volume.Labels = map[string]string{disks.TrashLabel: "true"}
	volume.Annotations = map[string]string{disks.RecordKey: *change.Metadata.Annotations[disks.RecordKey]}
	volume.Spec.PersistentVolumeReclaimPolicy = change.Spec.Policy
	return volume
}

func TestWhatRestoreRefusesBeforeItsFirstWrite(t *testing.T) {
	newer := claimOn("newer", "new", "1Gi")
	for _, tc := range []struct {
		name    string
		restore Restore
		volumes string
		present *corev1.PersistentVolumeClaim
		want    string
	}{
		{"the name is free", Restore{}, "old", nil, "<nil>"},
		{"a new claim waits", Restore{}, "old", claimOn("", "new", "1Gi"), "<nil>"},
		{"a new claim has a disk", Restore{}, "old", newer, "exists again, on the newer disk pv newer"},
		{"the same, with --replace", Restore{Replace: true}, "old", newer, "<nil>"},
		{"the same, with --as-claim", Restore{AsClaim: "beside"}, "old", newer, "<nil>"},
		{"--as-claim names the new claim", Restore{AsClaim: "data"}, "old", newer, "exists, with the volume newer"},
		{"the new claim is too large", Restore{Replace: true}, "old", claimOn("newer", "new", "2Gi"), "does not fit its old disk"},
		{"two old disks", Restore{}, "old older", nil, "has 2 disks in the trash"},
	} {
		r, claims := tc.restore, claimsByName{"data": tc.present}
		r.Target, r.Session = kube.Target{Kind: kinds.Claim, Name: "data"}, &kube.Session{Now: time.Now}
		var s selection
		for _, name := range strings.Fields(tc.volumes) {
			s.marked = append(s.marked, inTrash(name))
		}
		jobs, err := r.choose(s, claims)
		if err == nil {
			err = r.check(jobs[0], claims)
		}
		if !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("%s: got %v, want %s", tc.name, err, tc.want)
		}
	}
}

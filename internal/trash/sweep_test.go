package trash

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	promtest "github.com/prometheus/client_golang/prometheus/testutil"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
)

func onHost(name string) string {
	return ", nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [" + name + "]}]}]}}"
}

// storage has ways to name a disk, each with the files that it can reach. Two share storage if they have a file in common.
var storage = []struct{ spec, files string }{
	{"csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}", "vol-1"},
	{"awsElasticBlockStore: {volumeID: 'aws://eu-west-1a/vol-1'}", "vol-1"},
	{"csi: {driver: ebs.csi.aws.com, volumeHandle: vol-12}", "vol-12"},
	{"csi: {driver: other.example.com, volumeHandle: vol-1}", "other"},
	{"iscsi: {targetPortal: san, iqn: iqn.2030, lun: 1}", "lun-1"},
	{"iscsi: {targetPortal: san, iqn: iqn.2030, lun: 2}", "lun-2"},
	{"nfs: {server: nas, path: /export/db}", "nas-db nas-wal"},
	{"nfs: {server: NAS, path: /export/db/wal/}", "nas-wal"},
	{"nfs: {server: nas, path: /export/db2}", "nas-db2"},
	{"nfs: {server: nas2, path: /export/db}", "nas2-db"},
	{"csi: {driver: nfs.csi.k8s.io, volumeHandle: $NAME, volumeAttributes: {server: nas, share: /export, subDir: db}}", "nas-db nas-wal"},
	{"csi: {driver: nfs.csi.k8s.io, volumeHandle: $NAME, volumeAttributes: {server: nas, share: export/, subdir: db2}}", "nas-db2"},
	{"csi: {driver: smb.csi.k8s.io, volumeHandle: $NAME, volumeAttributes: {source: //files/share, subDir: a}}", "smb-a"},
	{"csi: {driver: smb.csi.k8s.io, volumeHandle: $NAME, volumeAttributes: {source: //files/share, subDir: b}}", "smb-b"},
	{"csi: {driver: folders.example.com, volumeHandle: $NAME, volumeAttributes: {subDir: db}}", "folders-db"},
	{"hostPath: {path: /opt/db}" + onHost("n1"), "n1-db n1-wal"},
	{"local: {path: /opt//db/wal}" + onHost("n1"), "n1-wal"},
	{"local: {path: /opt/db}" + onHost("n2"), "n2-db"},
	{"hostPath: {path: /opt/db}", "n1-db n1-wal n2-db"},
}

// modelled is a volume, with what the test knows of it apart from its marks.
type modelled struct {
	name  string
	files []string
	// policy is what Kubernetes would have done, and goes when the sweep should do it. That is zero for never.
	policy corev1.PersistentVolumeReclaimPolicy
	goes   time.Time
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// meddling is what may happen to a volume in the trash. After each, its disk must stay.
var meddling = []func(*corev1.PersistentVolume){
	func(v *corev1.PersistentVolume) { delete(v.Labels, disks.TrashLabel) },
	func(v *corev1.PersistentVolume) { v.Labels[disks.TrashLabel] = "false" },
	func(v *corev1.PersistentVolume) { v.Annotations[disks.PurgeAfterKey] = disks.Never },
	func(v *corev1.PersistentVolume) { v.Annotations[disks.PurgeAfterKey] = "1999-01-01" },
	func(v *corev1.PersistentVolume) { delete(v.Annotations, disks.PurgeAfterKey) },
	func(v *corev1.PersistentVolume) { delete(v.Annotations, disks.RecordKey) },
	func(v *corev1.PersistentVolume) { v.Annotations[disks.RecordKey] = v.Annotations[disks.RecordKey][:90] },
	func(v *corev1.PersistentVolume) {
		v.Annotations[disks.RecordKey] = strings.Replace(v.Annotations[disks.RecordKey], `"version":1`, `"version":2`, 1)
	},
	func(v *corev1.PersistentVolume) { v.UID = "a copy from a backup" },
	func(v *corev1.PersistentVolume) { v.DeletionTimestamp = new(metav1.Now()) },
	func(v *corev1.PersistentVolume) { v.Spec.ClaimRef = nil },
	func(v *corev1.PersistentVolume) { v.Spec.ClaimRef.UID = "" },
	func(v *corev1.PersistentVolume) { v.Spec.ClaimRef.UID = "a later claim, which is gone too" },
	func(v *corev1.PersistentVolume) { v.Spec.ClaimRef.UID = "a later claim"; enter(corev1.VolumeBound)(v) },
	enter(corev1.VolumeBound),
}

// randomDisk creates a claim and a volume, and lets something happen to them.
func (m memory) randomDisk(r *rand.Rand, name string) modelled {
	t, age, source := m.t, pick(r, time.Minute, 5*time.Hour, 30*day), pick(r, storage...)
	claim, volume := deleted(name, age)
	volume.Spec.CSI, volume.Spec.PersistentVolumeReclaimPolicy = nil, pick[corev1.PersistentVolumeReclaimPolicy](r, "Delete", "Delete", "Recycle", "Retain")
	testutil.Must(t, yaml.UnmarshalStrict([]byte("{"+strings.ReplaceAll(source.spec, "$NAME", name)+"}"), &volume.Spec))
	claim.Labels = map[string]string{disks.ProtectLabel: pick(r, "", "", "", "true")}
	_, err := m.PersistentVolumeClaims("db").Create(t.Context(), claim, metav1.CreateOptions{})
	testutil.Must(t, err)
	_, err = m.PersistentVolumes().Create(t.Context(), volume, metav1.CreateOptions{})
	testutil.Must(t, err)

	d := modelled{name: name, files: strings.Fields(source.files), policy: volume.Spec.PersistentVolumeReclaimPolicy}
	switch r.IntN(6) {
	case 0: // It stays in use.
		return d
	case 1: // As restore --replace does, whatever the policy, and with a date that the claim outlasts.
		_, err = Mark(claim, volume, Deletion{PurgeAfter: time.Now().Add(-day)}, time.Now()).Write(t.Context(), m, volume, ownWrite)
		testutil.Must(t, err)
		d.goes = time.Now().Add(time.Hour)
	default:
		if m.end(claim); claim.Labels[disks.ProtectLabel] == "" {
			d.goes = time.Now().Add(min(max(age, time.Hour), 7*day))
		}
	}
	if m.edit(name, enter(corev1.VolumeReleased)); disks.Marked(m.volume(name)) && r.IntN(2) == 0 {
		m.edit(name, pick(r, meddling...))
		d.goes = time.Time{}
	}
	return d
}

func TestTheSweepDestroysOnlyWhatKubernetesWouldHaveAndNobodyShares(t *testing.T) {
	var purged, spared int
	for seed := range uint64(400) {
		synctest.Test(t, func(t *testing.T) {
			r, m := rand.New(rand.NewPCG(seed, 0)), inMemory(t, config.Default(), namespace(nil))
			var all []modelled
			var retained []bool
			for i := range 6 {
				all = append(all, m.randomDisk(r, fmt.Sprint("disk-", i)))
				retained = append(retained, disks.Retained(m.volume(all[i].name)))
			}
			for _, pause := range []time.Duration{59 * time.Minute, 2 * time.Minute, 4 * time.Hour, 7 * day} {
				time.Sleep(pause)
				testutil.Must(t, m.sweeper.Sweep(t.Context()))
				for i, d := range all {
					due := !d.goes.IsZero() && time.Now().After(d.goes) && d.policy != corev1.PersistentVolumeReclaimRetain
					shared := slices.ContainsFunc(all, func(other modelled) bool {
						return other.name != d.name && slices.ContainsFunc(other.files, func(file string) bool { return slices.Contains(d.files, file) })
					})
					want := d.policy
					switch {
					case due && !shared:
						purged++
					case due:
						spared++
						fallthrough
					case retained[i]:
						want = corev1.PersistentVolumeReclaimRetain
					}
					if got := m.volume(d.name); got.Spec.PersistentVolumeReclaimPolicy != want || due && disks.Marked(got) {
						t.Fatalf("seed %d, at %s: want %s for %+v, got %+v", seed, time.Now(), want, d, got)
					}
				}
			}
		})
	}
	if purged < 300 || spared < 300 {
		t.Errorf("%d were purged and %d spared, which proves too little", purged, spared)
	}
}

func TestTheGaugesAndTheCostOfASweep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := inMemory(t, config.Default(), namespace(nil))
		for name, age := range map[string]time.Duration{"young": time.Minute, "old": 2 * day, "seen": 2 * day, "reused": 2 * day} {
			claim, volume := deleted(name, age)
			_, _ = m.PersistentVolumeClaims("db").Create(t.Context(), claim, metav1.CreateOptions{})
			_, _ = m.PersistentVolumes().Create(t.Context(), volume, metav1.CreateOptions{})
			m.end(claim)
			m.edit(name, enter(corev1.VolumeReleased))
		}
		m.edit("seen", func(v *corev1.PersistentVolume) {
			v.Annotations[policy.DataLoss.Key()], v.Annotations[policy.AckTimeKey] = policy.AckAccepted, time.Now().Format(time.RFC3339)
		})
		m.edit("reused", func(v *corev1.PersistentVolume) { v.Spec.ClaimRef.UID = "another"; enter(corev1.VolumeBound)(v) })
		sweep := func(want string) {
			t.Helper()
			m.ClearActions()
			testutil.Must(t, m.sweeper.Sweep(t.Context()))
			s := m.sweeper
			if got := fmt.Sprintf("%d requests, %v volumes, %v GiB, %v unacknowledged", len(m.Actions()),
				promtest.ToFloat64(s.volumes), promtest.ToFloat64(s.bytes)/(1<<30), promtest.ToFloat64(s.unacknowledged)); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		sweep("1 requests, 3 volumes, 3 GiB, 1 unacknowledged")
		time.Sleep(61 * time.Minute)
		sweep("5 requests, 2 volumes, 2 GiB, 1 unacknowledged")
		if reused := m.volume("reused"); disks.Marked(reused) || len(reused.Annotations) > 0 || !disks.Retained(reused) {
			t.Errorf("another claim has had it for an hour, and it is %+v", reused)
		}
	})
}

func TestAProvisionersOwnMountSharesNothing(t *testing.T) {
	on := func(name, path string, labels map[string]string) *corev1.PersistentVolume {
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}
		volume.Spec.NFS = &corev1.NFSVolumeSource{Server: "nfs.example", Path: path}
		return volume
	}
	volume := on("data", "/export/db-data", nil)
	sharing := NewSharing([]*corev1.PersistentVolume{volume})
	sharing.See(on("somebodys", "/export", nil))
	sharing.See(on("provisioners", "/export", map[string]string{"nfs-subdir-external-provisioner": "nfs"}))
	if got := sharing.With(volume); got != "somebodys" {
		t.Errorf("it shares with %q", got)
	}
}

package chart

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/internal/dev/chart"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy/disks"
)

// Parts of the admission policy's messages.
const (
	allowed     = ""
	otherField  = "may change only a volume's reclaim policy and the trash's marks"
	markAlone   = "may add or change a mark only while"
	notRecorded = "may only put back the recorded reclaim policy"
)

var dryRun = metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}

// policyScene is the chart on an API server with no guard, so that only RBAC and the admission policy can refuse.
type policyScene struct {
	admin, guard kubernetes.Interface
}

func TestTheAdmissionPolicyBoundsTheGuard(t *testing.T) {
	cluster := controlplane.ForTest(t, controlplane.Options{})
	release := chart.Release{Cluster: cluster, Namespace: namespace}
	testutil.Must(t, release.Upgrade(t.Context(), ""))
	account, err := cluster.ServiceAccount(t.Context(), namespace, "atmostone")
	testutil.Must(t, err)
	s := policyScene{admin: cluster.Client, guard: kubernetes.NewForConfigOrDie(account.Config)}

	live := s.volume(t, "live", corev1.VolumeBound, corev1.PersistentVolumeReclaimDelete, withMetadata)
	testutil.Await(t, "the policy to hold", func(ctx context.Context) error {
		err := patch(ctx, s.guard, live, `{"metadata":{"labels":{"a":"b"}}}`)
		return testutil.Unless(err != nil && strings.Contains(err.Error(), otherField), "got %v", err)
	})
	t.Run("the guard's own writes pass", s.checkOwnWrites)
	t.Run("its other writes do not", func(t *testing.T) { s.checkPatches(t, live) })
	t.Run("with no trash it may not patch a volume at all", func(t *testing.T) {
		testutil.Must(t, release.Upgrade(t.Context(), "config: {disks: {trash: {max: 0}}}"))
		testutil.Await(t, "the right to go", func(ctx context.Context) error {
			err := patch(ctx, s.guard, live, reclaim("Retain"))
			return testutil.Unless(apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot patch"), "got %v", err)
		})
	})
}

func (s policyScene) checkOwnWrites(t *testing.T) {
	for name, edit := range map[string]func(*corev1.PersistentVolume){
		"bare":        func(*corev1.PersistentVolume) {},
		"provisioned": withMetadata,
		"recycled": func(v *corev1.PersistentVolume) {
			v.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRecycle
		},
	} {
		volume := s.volume(t, name, corev1.VolumeBound, corev1.PersistentVolumeReclaimDelete, edit)
		before := volume.Spec.PersistentVolumeReclaimPolicy
		volume = s.enter(t, mark(t, s.guard, volume), corev1.VolumeReleased)
		volume, err := trash.Unmark(disks.MarksOf(volume).ReclaimPolicy).Write(t.Context(), s.guard.CoreV1(), volume, metav1.PatchOptions{})
		testutil.Must(t, err)
		if got := volume.Spec.PersistentVolumeReclaimPolicy; got != before || disks.Marked(volume) {
			t.Errorf("%s: the purge left the policy %s and the labels %v", name, got, volume.Labels)
		}
	}

	going := s.volume(t, "going", corev1.VolumeBound, corev1.PersistentVolumeReclaimDelete, withMetadata)
	testutil.Must(t, s.admin.CoreV1().PersistentVolumes().Delete(t.Context(), going.Name, metav1.DeleteOptions{}))
	going, err := s.admin.CoreV1().PersistentVolumes().Get(t.Context(), going.Name, metav1.GetOptions{})
	testutil.Must(t, err)
	mark(t, s.guard, going)
}

func (s policyScene) checkPatches(t *testing.T, live *corev1.PersistentVolume) {
	marked := func(name string, phase corev1.PersistentVolumePhase) *corev1.PersistentVolume {
		return s.enter(t, mark(t, s.admin, s.volume(t, name, corev1.VolumeBound, corev1.PersistentVolumeReclaimDelete, withMetadata)), phase)
	}
	trashed, stillBound := marked("trashed", corev1.VolumeReleased), marked("still-bound", corev1.VolumeBound)
	retained := s.volume(t, "retained", corev1.VolumeReleased, corev1.PersistentVolumeReclaimRetain, withMetadata)
	kept := s.volume(t, "kept", corev1.VolumeReleased, corev1.PersistentVolumeReclaimRetain, func(v *corev1.PersistentVolume) {
		v.Annotations = trashed.Annotations
	})
	unreadable := s.volume(t, "unreadable", corev1.VolumeReleased, corev1.PersistentVolumeReclaimRetain, func(v *corev1.PersistentVolume) {
		v.Labels = trashed.Labels
	})
	retaining := func(metadata string) string {
		return `{"spec":{"persistentVolumeReclaimPolicy":"Retain"},"metadata":` + metadata + `}`
	}
	const label = `{"labels":{"atmostone.io/trash":"true"}}`
	for _, row := range []struct {
		name        string
		volume      *corev1.PersistentVolume
		patch, want string
	}{
		{"retain", live, reclaim("Retain"), allowed},
		{"retain and mark", live, retaining(label), allowed},
		{"remove the label", trashed, `{"metadata":{"labels":{"atmostone.io/trash":null}}}`, allowed},
		{"remove a mark from a Bound volume", stillBound, `{"metadata":{"annotations":{"atmostone.io/purge-after":null}}}`, allowed},
		{"put the recorded policy back", trashed, reclaim("Delete"), allowed},
		{"retain, with another webhook's stamps", live, retaining(`{"labels":{"team":"web","app.kubernetes.io/part-of":"shop"}}`), allowed},

		{"retain, and remove a label", live, retaining(`{"labels":{"team":null}}`), otherField},
		{"retain, and change the provisioner", live, retaining(`{"annotations":{"pv.kubernetes.io/provisioned-by":"other"}}`), otherField},
		{"retain, and acknowledge a loss", live, retaining(`{"annotations":{"ack-data-loss-risk":"true"}}`), otherField},
		{"retain, and date an acknowledgement", live, retaining(`{"annotations":{"atmostone.io/ack-time":"2000-01-01T00:00:00Z"}}`), otherField},
		{"change a label", live, `{"metadata":{"labels":{"team":"web"}}}`, otherField},
		{"remove every label", trashed, `{"metadata":{"labels":null}}`, otherField},
		{"acknowledge a loss", trashed, `{"metadata":{"annotations":{"ack-data-loss-risk":"true"}}}`, otherField},
		{"remove an annotation", live, `{"metadata":{"annotations":{"pv.kubernetes.io/provisioned-by":null}}}`, otherField},
		{"remove the finalizers", live, `{"metadata":{"finalizers":null}}`, otherField},
		{"replace a finalizer", live, retaining(`{"finalizers":["example.com/hold"]}`), otherField},
		{"add an owner", live, `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Node","name":"gone","uid":"u"}]}}`, otherField},
		{"remove the claimRef", live, `{"spec":{"claimRef":null}}`, otherField},
		{"change the claimRef", live, `{"spec":{"claimRef":{"uid":"other"}}}`, otherField},
		{"change the capacity", live, `{"spec":{"capacity":{"storage":"2Gi"}}}`, otherField},
		{"add a field", live, `{"spec":{"mountOptions":["ro"]}}`, otherField},

		{"mark without retaining", live, `{"metadata":` + label + `}`, markAlone},
		{"mark a volume that was retained before", retained, retaining(label), markAlone},
		{"mark a volume again that was kept for good", kept, `{"metadata":` + label + `}`, markAlone},
		{"bring the date forward", trashed, `{"metadata":{"annotations":{"atmostone.io/purge-after":"2000-01-01T00:00:00Z"}}}`, markAlone},
		{"rewrite the record", trashed, `{"metadata":{"annotations":{"atmostone.io/deleted-claim":"{}"}}}`, markAlone},

		{"purge a Bound volume", stillBound, reclaim("Delete"), notRecorded},
		{"purge an unmarked volume", retained, reclaim("Delete"), notRecorded},
		{"purge a volume that was kept for good", kept, reclaim("Delete"), notRecorded},
		{"purge a volume with no record", unreadable, reclaim("Delete"), notRecorded},
		{"put back another policy", trashed, reclaim("Recycle"), notRecorded},
		{"change from Delete to Recycle", live, reclaim("Recycle"), notRecorded},
	} {
		t.Run(row.name, func(t *testing.T) {
			if err := patch(t.Context(), s.guard, row.volume, row.patch); (err == nil) != (row.want == allowed) || !strings.Contains(fmt.Sprint(err), row.want) {
				t.Errorf("got %v, want %q", err, row.want)
			}
			if err := patch(t.Context(), s.admin, row.volume, row.patch); err != nil {
				t.Errorf("another user got %v", err)
			}
		})
	}
	if err := patch(t.Context(), s.guard, stillBound, `{"status":{"phase":"Released"}}`, "status"); !apierrors.IsForbidden(err) {
		t.Errorf("writing the phase gave %v", err)
	}
}

// volume creates one on NFS, which allows every reclaim policy.
func (s policyScene) volume(
	t *testing.T, name string, phase corev1.PersistentVolumePhase, policy corev1.PersistentVolumeReclaimPolicy, edit func(*corev1.PersistentVolume),
) *corev1.PersistentVolume {
	t.Helper()
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, PersistentVolumeReclaimPolicy: policy,
		Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		ClaimRef:               &corev1.ObjectReference{Namespace: "db", Name: "data", UID: "claim"},
		PersistentVolumeSource: corev1.PersistentVolumeSource{NFS: &corev1.NFSVolumeSource{Server: "nfs.example", Path: "/" + name}},
	}}
	edit(volume)
	volume, err := s.admin.CoreV1().PersistentVolumes().Create(t.Context(), volume, metav1.CreateOptions{})
	testutil.Must(t, err)
	return s.enter(t, volume, phase)
}

func withMetadata(v *corev1.PersistentVolume) {
	v.Labels, v.Annotations = map[string]string{"team": "db"}, map[string]string{"pv.kubernetes.io/provisioned-by": "example.com/nfs"}
	v.Finalizers = []string{"external-provisioner.volume.kubernetes.io/finalizer"}
	v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{"a"}}},
	}}}}
}

func (s policyScene) enter(t *testing.T, volume *corev1.PersistentVolume, phase corev1.PersistentVolumePhase) *corev1.PersistentVolume {
	t.Helper()
	volume.Status.Phase = phase
	volume, err := s.admin.CoreV1().PersistentVolumes().UpdateStatus(t.Context(), volume, metav1.UpdateOptions{})
	testutil.Must(t, err)
	return volume
}

func mark(t *testing.T, client kubernetes.Interface, volume *corev1.PersistentVolume) *corev1.PersistentVolume {
	t.Helper()
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "data", UID: "claim"}}
	volume, err := trash.Mark(claim, volume, trash.Deletion{}, time.Now()).Write(t.Context(), client.CoreV1(), volume, metav1.PatchOptions{})
	testutil.Must(t, err)
	return volume
}

func reclaim(policy corev1.PersistentVolumeReclaimPolicy) string {
	return fmt.Sprintf(`{"spec":{"persistentVolumeReclaimPolicy":%q}}`, policy)
}

func patch(ctx context.Context, client kubernetes.Interface, volume *corev1.PersistentVolume, body string, subresources ...string) error {
	_, err := client.CoreV1().PersistentVolumes().Patch(ctx, volume.Name, types.MergePatchType, []byte(body), dryRun, subresources...)
	return err
}

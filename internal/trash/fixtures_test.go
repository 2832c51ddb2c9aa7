package trash

import (
	"log/slog"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/kubernetes/typed/core/v1/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/record"

	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/policy"
)

const day = 24 * time.Hour

// memory is a guard beside a cluster in memory, in which no controller runs.
type memory struct {
	*fake.FakeCoreV1
	t       *testing.T
	keeper  *Keeper
	sweeper *Sweeper
}

func inMemory(t *testing.T, config policy.Config, objects ...runtime.Object) memory {
	tracker := clienttesting.NewObjectTracker(scheme.Scheme, scheme.Codecs.UniversalDecoder())
	for _, object := range objects {
		testutil.Must(t, tracker.Add(object))
	}
	m := memory{FakeCoreV1: &fake.FakeCoreV1{Fake: &clienttesting.Fake{}}, t: t}
	m.AddReactor("*", "*", clienttesting.ObjectReaction(tracker))
	m.keeper, m.sweeper = New(Options{
		Config: config, Core: m, Events: &record.FakeRecorder{}, History: history.NewRecorder(history.Store{}, nil),
		Log: slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry(),
	})
	return m
}

func (m memory) volume(name string) *corev1.PersistentVolume {
	volume, err := m.PersistentVolumes().Get(m.t.Context(), name, metav1.GetOptions{})
	testutil.Must(m.t, err)
	return volume
}

func (m memory) edit(name string, change func(*corev1.PersistentVolume)) {
	volume := m.volume(name)
	change(volume)
	_, err := m.PersistentVolumes().Update(m.t.Context(), volume, metav1.UpdateOptions{})
	testutil.Must(m.t, err)
}

// end sends the request that takes the last finalizer off a claim.
func (m memory) end(claim *corev1.PersistentVolumeClaim) *Failure {
	old, next := claim.DeepCopy(), claim.DeepCopy()
	old.DeletionTimestamp, next.Finalizers = new(metav1.Now()), nil
	return m.keeper.Admit(m.t.Context(), policy.Request{Operation: admissionv1.Update, Old: old, Object: next})
}

func enter(phase corev1.PersistentVolumePhase) func(*corev1.PersistentVolume) {
	return func(v *corev1.PersistentVolume) {
		v.Status.Phase, v.Status.LastPhaseTransitionTime = phase, new(metav1.Now())
	}
}

func namespace(labels map[string]string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "db", Labels: labels}}
}

// deleted returns a Terminating claim, and its volume of the same name.
func deleted(name string, age time.Duration) (*corev1.PersistentVolumeClaim, *corev1.PersistentVolume) {
	size, modes := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "db", Name: name, UID: types.UID("claim-" + name), DeletionTimestamp: new(metav1.Now()), Finalizers: []string{"kubernetes.io/pvc-protection"},
		},
		Spec: corev1.PersistentVolumeClaimSpec{VolumeName: name, AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}},
	}
	return claim, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID("volume-" + name), CreationTimestamp: metav1.NewTime(time.Now().Add(-age))},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: modes, PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			ClaimRef:               &corev1.ObjectReference{Namespace: "db", Name: name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "csi.example.com", VolumeHandle: name}},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
	}
}

package disks

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/internal/risk"
)

func TestLevels(t *testing.T) {
	settings := Settings{ProtectedNamespaces: Patterns{"prod-*"}, DisposableNamespaces: Patterns{"ci", "prod-ci*"}, DisposableClasses: Patterns{"cache"}}
	const yes, no = `labels: {atmostone.io/protect: "true"}`, `labels: {atmostone.io/protect: "false"}`
	owner := func(apiVersion, kind, more string) string {
		return "ownerReferences: [{apiVersion: " + apiVersion + ", kind: " + kind + ", name: pg-0, " + more + "}]"
	}
	for _, tc := range []struct {
		namespace, namespaceMeta, claimMeta, class string
		want                                       Level
	}{
		{"db", "", "", "", Ordinary},
		{"db", "", `labels: {atmostone.io/protect: "False"}`, "", Ordinary},
		{"db", yes, "", "", Protected},
		{"db", no, "", "", Disposable},
		{"db", no, yes, "", Protected},
		{"db", yes, no, "", Disposable},
		{"prod-eu", "", "", "", Protected},
		{"prod-eu", no, "", "", Disposable},
		{"ci", "", "", "", Disposable},
		{"ci-2", "", "", "", Ordinary},
		{"ci", yes, "", "", Protected},
		{"prod-ci", "", "", "", Protected},
		{"db", "", "", "cache", Disposable},
		{"prod-eu", "", "", "cache", Protected},

		{"db", yes, "name: pg-0-tmp, " + owner("v1", "Pod", "controller: true"), "", Disposable},
		{"db", "", "name: pg-0-tmp, " + yes + ", " + owner("v1", "Pod", "controller: true"), "", Protected},
		{"db", "", "name: pg-0-tmp, " + owner("v1", "Pod", ""), "", Ordinary},
		{"db", "", "name: data-pg-0, " + owner("v1", "Pod", "controller: true"), "", Ordinary},
		{"db", yes, owner("tekton.dev/v1", "PipelineRun", "controller: true"), "", Disposable},
		{"db", yes, owner("argoproj.io/v1alpha1", "Workflow", "controller: true"), "", Disposable},
		{"db", yes, owner("velero.io/v2alpha1", "DataUpload", "controller: true"), "", Disposable},
		{"db", "", owner("example.com/v1", "Workflow", "controller: true"), "", Ordinary},
		{"db", yes, "labels: {tekton.dev/pipelineRun: build}", "", Disposable},
		{"db", yes, "labels: {volsync.backube/cleanup: u}", "", Disposable},
	} {
		claim, namespace := corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: &tc.class}}, corev1.Namespace{}
		testutil.Must(t, yaml.UnmarshalStrict([]byte("{"+tc.claimMeta+"}"), &claim.ObjectMeta))
		testutil.Must(t, yaml.UnmarshalStrict([]byte("{"+tc.namespaceMeta+"}"), &namespace.ObjectMeta))
		claim.Namespace = tc.namespace
		if got := settings.LevelOf(&claim, &namespace, nil); got != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
		if got := settings.LevelOf(&claim, nil, errors.New("timeout")); got != Protected && OwnLevel(&claim) != Disposable {
			t.Errorf("%+v: with its namespace unread, it is %s", tc, got)
		}
	}
}

func TestADiskIsKeptForAsLongAsItHadExisted(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Now()
	for age, want := range map[time.Duration]time.Duration{-day: time.Hour, time.Minute: time.Hour, 3 * day: 3 * day, 400 * day: 7 * day} {
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(now.Add(-age))}}
		if got := (Retention{time.Hour, 7 * day}).For(volume, now); got != want {
			t.Errorf("at the age of %s: got %s, want %s", age, got, want)
		}
	}
}

func TestAnAcknowledgementIsJudgedAsOfTheDelete(t *testing.T) {
	now := time.Now()
	deleted := metav1.NewTime(now.Add(-3 * time.Hour))
	for before, want := range map[time.Duration]risk.AckState{
		59 * time.Minute: risk.Valid, 61 * time.Minute: risk.Expired, -time.Hour: risk.Expired, -150 * time.Minute: risk.Valid,
	} {
		meta := metav1.ObjectMeta{DeletionTimestamp: &deleted, Annotations: map[string]string{
			risk.DataLoss.Key(): risk.Accepted, risk.TimeKey: deleted.Add(-before).Format(time.RFC3339),
		}}
		own := Acknowledgement(&corev1.PersistentVolumeClaim{ObjectMeta: meta}, nil, now, time.Hour, false)
		shared := Acknowledgement(&corev1.PersistentVolumeClaim{}, &corev1.Namespace{ObjectMeta: meta}, now, time.Hour, false)
		if own.State != want || (shared.State == risk.Valid) != (want == risk.Valid) {
			t.Errorf("set %s before: the claim's is %s and the namespace's %s, want %s", before, own.State, shared.State, want)
		}
	}
}

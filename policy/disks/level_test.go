package disks_test

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy/disks"
)

func TestLevels(t *testing.T) {
	settings := disks.Settings{ProtectedNamespaces: disks.Patterns{"prod-*"}, DisposableNamespaces: disks.Patterns{"ci", "prod-ci*"}, DisposableClasses: disks.Patterns{"cache"}}
	settings.Scratch = config.Default().Disks.Scratch
	const yes, no = `labels: {atmostone.io/protect: "true"}`, `labels: {atmostone.io/protect: "false"}`
	owner := func(apiVersion, kind, more string) string {
		return "ownerReferences: [{apiVersion: " + apiVersion + ", kind: " + kind + ", name: pg-0, " + more + "}]"
	}
	for _, tc := range []struct {
		namespace, namespaceMeta, claimMeta, class string
		want                                       disks.Level
	}{
		{"db", "", "", "", disks.Ordinary},
		{"db", "", `labels: {atmostone.io/protect: "False"}`, "", disks.Ordinary},
		{"db", yes, "", "", disks.Protected},
		{"db", no, "", "", disks.Disposable},
		{"db", no, yes, "", disks.Protected},
		{"db", yes, no, "", disks.Disposable},
		{"prod-eu", "", "", "", disks.Protected},
		{"prod-eu", no, "", "", disks.Disposable},
		{"ci", "", "", "", disks.Disposable},
		{"ci-2", "", "", "", disks.Ordinary},
		{"ci", yes, "", "", disks.Protected},
		{"prod-ci", "", "", "", disks.Protected},
		{"db", "", "", "cache", disks.Disposable},
		{"prod-eu", "", "", "cache", disks.Protected},

		{"db", yes, "name: pg-0-tmp, " + owner("v1", "Pod", "controller: true"), "", disks.Disposable},
		{"db", "", "name: pg-0-tmp, " + yes + ", " + owner("v1", "Pod", "controller: true"), "", disks.Protected},
		{"db", "", "name: pg-0-tmp, " + owner("v1", "Pod", ""), "", disks.Ordinary},
		{"db", "", "name: data-pg-0, " + owner("v1", "Pod", "controller: true"), "", disks.Ordinary},
		{"db", "", "name: pvc-workspace-agent, ownerReferences: [{apiVersion: v1, kind: Pod, name: agent, controller: true}]", "", disks.Disposable},
		{"db", yes, owner("tekton.dev/v1", "PipelineRun", "controller: true"), "", disks.Disposable},
		{"db", yes, owner("argoproj.io/v1alpha1", "Workflow", "controller: true"), "", disks.Disposable},
		{"db", yes, owner("velero.io/v2alpha1", "DataUpload", "controller: true"), "", disks.Disposable},
		{"db", "", owner("example.com/v1", "Workflow", "controller: true"), "", disks.Ordinary},
		{"db", yes, "labels: {tekton.dev/pipelineRun: build}", "", disks.Disposable},
		{"db", yes, "labels: {volsync.backube/cleanup: u}", "", disks.Disposable},
	} {
		claim, namespace := corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: &tc.class}}, corev1.Namespace{}
		testutil.Must(t, yaml.UnmarshalStrict([]byte("{"+tc.claimMeta+"}"), &claim.ObjectMeta))
		testutil.Must(t, yaml.UnmarshalStrict([]byte("{"+tc.namespaceMeta+"}"), &namespace.ObjectMeta))
		claim.Namespace = tc.namespace
		if got := settings.LevelOf(&claim, &namespace, nil); got != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
		if got := settings.LevelOf(&claim, nil, errors.New("timeout")); got != disks.Protected && settings.OwnLevel(&claim) != disks.Disposable {
			t.Errorf("%+v: with its namespace unread, it is %s", tc, got)
		}
	}
}

func TestADiskIsKeptForAsLongAsItHadExisted(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Now()
	for age, want := range map[time.Duration]time.Duration{-day: time.Hour, time.Minute: time.Hour, 3 * day: 3 * day, 400 * day: 7 * day} {
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(now.Add(-age))}}
		if got := (disks.Retention{Min: time.Hour, Max: 7 * day}).For(volume, now); got != want {
			t.Errorf("at the age of %s: got %s, want %s", age, got, want)
		}
	}
}

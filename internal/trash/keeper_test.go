package trash

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
)

type scene struct {
	config    policy.Config
	namespace *corev1.Namespace
	claim     *corev1.PersistentVolumeClaim
	volume    *corev1.PersistentVolume
	// fails is "VERB RESOURCE", which gets err.
	fails string
	err   error
}

func TestWhatTheKeeperMarks(t *testing.T) {
	const (
		inThreeDays = "2000-01-04T00:00:00Z"
		unmarked    = ""
		waits       = "waits"
		lost        = "lost"
	)
	protect := func(value string) func(*scene) {
		return func(s *scene) { s.namespace.Labels = map[string]string{disks.ProtectLabel: value} }
	}
	acknowledge := func(s *scene) { s.namespace.Annotations = map[string]string{policy.DataLoss.Key(): policy.AckAccepted} }
	failing := func(request string) func(*scene) { return func(s *scene) { s.fails = request } }
	mode := func(mode policy.Mode) func(*scene) { return func(s *scene) { s.config.Mode = mode } }
	listed := func(s *scene) { s.config.Disks.DisposableNamespaces = disks.Patterns{"*"} }
	proxys404 := func(s *scene) {
		s.err = apierrors.NewGenericServerResponse(http.StatusNotFound, "get", schema.GroupResource{}, "", "", 0, true)
	}
	with := func(changes ...func(*scene)) []func(*scene) { return changes }
	for name, tc := range map[string]struct {
		given []func(*scene)
		want  string
	}{
		"an ordinary disk":            {nil, inThreeDays},
		"a protected one":             {with(protect("true")), disks.Never},
		"the same, acknowledged":      {with(protect("true"), acknowledge), inThreeDays},
		"a disposable one":            {with(protect("false")), unmarked},
		"one that a list calls so":    {with(listed), unmarked},
		"its namespace is gone":       {with(func(s *scene) { s.namespace.Name = "other" }), disks.Never},
		"its namespace is in audit":   {with(func(s *scene) { s.namespace.Labels = map[string]string{policy.ModeLabel: "audit"} }), inThreeDays},
		"a retained one":              {with(func(s *scene) { s.volume.Spec.PersistentVolumeReclaimPolicy = "Retain" }), unmarked},
		"one that is to be recycled":  {with(func(s *scene) { s.volume.Spec.PersistentVolumeReclaimPolicy = "Recycle" }), inThreeDays},
		"a populator's helper":        {with(func(s *scene) { s.volume.Spec.ClaimRef.UID = "real" }), unmarked},
		"its volume is gone":          {with(func(s *scene) { s.claim.Spec.VolumeName = "gone" }), unmarked},
		"a review about a live claim": {with(func(s *scene) { s.claim.DeletionTimestamp = nil }), waits},
		"the trash is off":            {with(func(s *scene) { s.config.Disks.Trash = disks.Retention{} }), unmarked},
		"audit mode":                  {with(mode(policy.Audit)), unmarked},

		"its volume is unreadable":       {with(failing("get persistentvolumes")), waits},
		"a proxy does not find that":     {with(failing("get persistentvolumes"), proxys404), waits},
		"its claim is unreadable":        {with(failing("get persistentvolumeclaims")), waits},
		"its namespace is unreadable":    {with(failing("get namespaces"), listed), waits},
		"the write fails":                {with(failing("patch persistentvolumes")), waits},
		"warn mode":                      {with(mode(policy.WarnOnly)), inThreeDays},
		"warn mode, claim unreadable":    {with(mode(policy.WarnOnly), failing("get persistentvolumeclaims")), inThreeDays},
		"warn mode, namespace unread":    {with(mode(policy.WarnOnly), failing("get namespaces"), listed), disks.Never},
		"warn mode, and the write fails": {with(mode(policy.WarnOnly), failing("patch persistentvolumes")), lost},
		"exempt, and the write fails":    {with(func(s *scene) { s.config.ExemptNamespaces = []string{"db"} }, failing("patch persistentvolumes")), lost},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := scene{config: config.Default(), namespace: namespace(nil), err: errors.New("connection reset")}
			s.claim, s.volume = deleted("data", 3*day)
			for _, given := range tc.given {
				given(&s)
			}
			m := inMemory(t, s.config, s.namespace, s.claim, s.volume)
			m.PrependReactor("*", "*", func(a clienttesting.Action) (bool, runtime.Object, error) {
				return a.GetVerb()+" "+a.GetResource().Resource == s.fails, nil, s.err
			})
			failure := m.end(s.claim)
			s.fails = ""
			volume := m.volume("data")
			got := volume.Annotations[disks.PurgeAfterKey]
			if failure != nil {
				got += map[bool]string{true: waits, false: lost}[failure.Refuses]
			}
			if got != tc.want || disks.InTrash(volume) != (got == inThreeDays || got == disks.Never) {
				t.Errorf("%s: got %q, want %q, on %+v", name, got, tc.want, volume)
			}
		})
	}
}

func TestTheKeeperWritesOnceAndOutlastsAConflict(t *testing.T) {
	claim, volume := deleted("data", day)
	volume.ResourceVersion = "7"
	m, patches := inMemory(t, config.Default(), namespace(nil), claim, volume), 0
	m.PrependReactor("patch", "*", func(a clienttesting.Action) (bool, runtime.Object, error) {
		if patch := a.(clienttesting.PatchAction).GetPatch(); !strings.Contains(string(patch), `"resourceVersion":"7"`) {
			t.Errorf("it has no precondition: %s", patch)
		}
		patches++
		return patches == 1, nil, apierrors.NewConflict(schema.GroupResource{}, "data", nil)
	})
	if first, second := m.end(claim), m.end(claim); first != nil || second != nil || patches != 2 {
		t.Errorf("%d patches, and the failures %v and %v", patches, first, second)
	}
}

// Never change this file: it is what users have stored.
func TestTheMarksOfVersion1(t *testing.T) {
	text, err := os.ReadFile("testdata/v1.yaml")
	testutil.Must(t, err)
	var stored struct {
		Claim, Restored *corev1.PersistentVolumeClaim
		Volume          *corev1.PersistentVolume
	}
	testutil.Must(t, yaml.UnmarshalStrict(text, &stored))
	marks, after := disks.MarksOf(stored.Volume), time.Date(2030, 1, 9, 3, 0, 5, 0, time.UTC)
	if !disks.InTrash(stored.Volume) || marks.Fault != nil || !marks.PurgeAfter.Equal(after) || marks.Claim.String() != "db/data-pg-0" {
		t.Errorf("got %+v", marks)
	}
	again, err := ClaimOf(stored.Volume)
	testutil.Must(t, err)
	if diff := cmp.Diff(stored.Restored, again); diff != "" {
		t.Errorf("the claim (-want +got):\n%s", diff)
	}

	unmarked := stored.Volume.DeepCopy()
	unmarked.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimDelete
	protected := namespace(map[string]string{disks.ProtectLabel: "true"})
	for key, value := range Mark(stored.Claim, unmarked, Deletion{after, true, protected}, time.Now()).Metadata.Annotations {
		if *value != stored.Volume.Annotations[key] {
			t.Errorf("%s is now written as %s", key, *value)
		}
	}
}

func TestAnyClaimFitsTheRecord(t *testing.T) {
	claim, volume := deleted("data", day)
	claim.Annotations = map[string]string{policy.HelmAnnotation: "pg", "dump": strings.Repeat("<", 250<<10)}
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("2Gi")}
	restored := func() *corev1.PersistentVolumeClaim {
		volume.Annotations = map[string]string{disks.RecordKey: encode(disks.Record{}, claim, volume)}
		again, err := ClaimOf(volume)
		if size := len(volume.Annotations[disks.RecordKey]); err != nil || size > maxRecordBytes || !disks.Fits(again, volume) {
			t.Fatalf("%d bytes, %v: %+v", size, err, again)
		}
		return again
	}
	if got := restored().Annotations; len(got) != 1 || got[policy.HelmAnnotation] != "pg" {
		t.Errorf("it kept %d annotations", len(got))
	}
	claim.Labels = map[string]string{}
	for i := range 16000 {
		claim.Labels[fmt.Sprint("label-", i)] = ""
	}
	claim.Spec.Selector = &metav1.LabelSelector{MatchLabels: claim.Labels}
	restored()
}

func TestAMarkWhoseClaimStayedLosesADateThatIsTooEarly(t *testing.T) {
	for wait, dated := range map[time.Duration]bool{20 * time.Minute: true, 2 * time.Hour: false} {
		synctest.Test(t, func(t *testing.T) {
			claim, volume := deleted("data", 30*day)
			m := inMemory(t, config.Default(), namespace(nil), claim, volume)
			m.end(claim)
			time.Sleep(wait)
			failure := m.end(claim)
			if volume = m.volume("data"); failure != nil || !disks.InTrash(volume) || disks.MarksOf(volume).PurgeAfter.IsZero() == dated {
				t.Errorf("after %s: %v, %v", wait, failure, volume.Annotations)
			}
		})
	}
}

package explain

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/runbook"
)

func explainAmong(t *testing.T, s situation, objects ...metav1.Object) (*Report, string) {
	t.Helper()
	s.guard, s.view = kube.Guard{Config: config.Default()}, policy.NewView(t.Context(), policy.NewFake(append(objects, s.object)...), time.Now())
	d := s.explain()
	d.finishSteps(func([]runbook.Right) []runbook.Right { return nil })
	var text strings.Builder
	d.Print(output.New(&text))
	return &d.Report, text.String()
}

func bound(claim, volume string) (*corev1.PersistentVolumeClaim, *corev1.PersistentVolume) {
	return &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: claim}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: volume}},
		&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: volume}, Spec: corev1.PersistentVolumeSpec{ClaimRef: &corev1.ObjectReference{Namespace: "db", Name: claim, UID: "old"}}}
}

func TestTwoThousandClaimsMakeAShortMessage(t *testing.T) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "db", Labels: map[string]string{disks.ProtectLabel: "true"}}}
	var objects []metav1.Object
	for i := range 2000 {
		claim, volume := bound(fmt.Sprint("data-pg-", i), fmt.Sprint("pv-", i))
		claim.UID = volume.Spec.ClaimRef.UID
		objects = append(objects, claim, volume)
	}
	if report, text := explainAmong(t, situation{object: namespace}, objects...); len(report.Destroys) != 2000 ||
		!strings.Contains(text, "would also delete 2000 disks") || len(text) > 1000 {
		t.Errorf("%d would go, in %d bytes:\n%s", len(report.Destroys), len(text), text)
	}
}

func TestTheTrashIsPromisedDuringAnOutageOnlyIfThePVCWouldWait(t *testing.T) {
	claim, volume := bound("data-pg-0", "pv-0")
	claim.UID = volume.Spec.ClaimRef.UID
	for _, registered := range []bool{true, false} {
		_, text := explainAmong(t, situation{object: claim, outage: &outage{registered}}, volume)
		if strings.Contains(text, "can be restored") != registered || strings.Contains(text, "impossible to undo") == registered {
			t.Errorf("with registered = %v:\n%s", registered, text)
		}
	}
}

func TestAReleasedVolumeIsReservedOnlyWhereThatIsSafeAndWouldWork(t *testing.T) {
	for name, test := range map[string]struct {
		change   func(old *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim)
		reserves bool
		says     string
	}{
		"the new claim is Pending": {func(_ *corev1.PersistentVolume, c *corev1.PersistentVolumeClaim) { c.Spec.VolumeName = "" }, true, "is not bound yet"},
		"it is not retained": {func(v *corev1.PersistentVolume, _ *corev1.PersistentVolumeClaim) {
			v.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimDelete
		}, false, "may be destroyed at any moment"},
		"the new claim is larger": {func(_ *corev1.PersistentVolume, c *corev1.PersistentVolumeClaim) {
			c.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Ti")}
		}, false, "cannot serve it"},
	} {
		_, old := bound("data-pg-0", "old")
		old.Spec.PersistentVolumeReclaimPolicy, old.Status.Phase = corev1.PersistentVolumeReclaimRetain, corev1.VolumeReleased
		claim, newer := bound("data-pg-0", "newer")
		test.change(old, claim)
		if _, text := explainAmong(t, situation{object: old}, claim, newer); strings.Contains(text, "claimRef") != test.reserves ||
			!strings.Contains(text, test.says) || strings.Contains(text, "db delete") {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

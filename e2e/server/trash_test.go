package server

import (
	"context"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy/disks"
)

// The test speaks for the two controllers that end a claim and release its volume.
func TestTheChartsRightsAndPolicyLetTheTrashFillAndEmpty(t *testing.T) {
	site := takeTurn(t)
	i := install(t, "config: {disks: {trash: {min: 1s, max: 1s}}}")
	asController := func(args ...string) {
		t.Helper()
		kubectl(t, append(args, "-n", i.Namespace, "--as="+string(cases.Controller), "--as-group=system:masters")...)
	}
	disk := i.Namespace
	volume := func() *corev1.PersistentVolume {
		t.Helper()
		volume, err := site.Client.CoreV1().PersistentVolumes().Get(t.Context(), disk, metav1.GetOptions{})
		testutil.Must(t, err)
		return volume
	}
	testutil.Must(t, cases.CreateDisk(t.Context(), site.Client, i.Namespace, disk))
	uid := kubectl(t, "get", "pvc", disk, "-n", i.Namespace, "-o", "jsonpath={.metadata.uid}")
	asController("patch", "pv", disk, "-p", `{"spec":{"claimRef":{"uid":"`+uid+`"}}}`)
	asController("delete", "pvc", disk, "--wait=false")
	testutil.Await(t, "the admission policy to hold", func(ctx context.Context) error {
		out, _ := site.Kubectl(ctx, "label", "pv", disk, "a=b", "--dry-run=server",
			"--as=system:serviceaccount:"+i.Namespace+":"+name, "--as-group=system:masters")
		return testutil.Unless(strings.Contains(out, "ValidatingAdmissionPolicy"), "kubectl printed %q", out)
	})
	r := i.start(t, "--sweep-interval=100ms")
	awaitCalled(t)

	asController("patch", "pvc", disk, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	if v := volume(); !disks.InTrash(v) {
		t.Fatalf("the claim is gone, and its volume is not in the trash: %v", v)
	}
	r.awaitMetric(t, "atmostone_trash_bytes", 1<<30)
	asController("patch", "pv", disk, "--subresource=status", "-p", `{"status":{"phase":"Released"}}`)
	r.awaitMetric(t, "atmostone_trash_volumes", 0)
	if v := volume(); disks.Marked(v) || v.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		t.Errorf("after the sweep, the volume is %v", v)
	}
	if reviews := r.metric(t, "atmostone_reviews_total", nil); reviews != 1 {
		t.Errorf("the guard got %v reviews, and should get none of its own writes", reviews)
	}
}

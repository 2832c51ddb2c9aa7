//go:build e2e

package trash

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy/disks"
)

const protected = `labels: {atmostone.io/protect: "true"}`

func TestBesideOtherWebhooks(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.install(t)
	c.startReplica(t, "")
	c.apply(t, namespaceNamed("db"))

	t.Run("one that stamps every volume wedges no claim", func(t *testing.T) {
		d := c.newDisk(t, "db", "stamped", "")
		c.neighbour(t, "Mutating", d, func(r *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
			if r.Kind.Kind != "PersistentVolume" {
				return admissionv1.AdmissionResponse{Allowed: true}
			}
			patch := fmt.Appendf(nil, `[{"op": "add", "path": "/metadata/annotations/last-request", "value": %q}]`, r.UID)
			return admissionv1.AdmissionResponse{Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch)}
		})
		d.delete(t)
		testutil.Must(t, d.awaitClaim(t.Context(), gone))
		d.expectPurgeAfter(t, true)
	})

	t.Run("a claim that one held back after the mark can still be protected", func(t *testing.T) {
		d := c.newDisk(t, "db", "held", "")
		c.neighbour(t, "Validating", d, func(r *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
			return admissionv1.AdmissionResponse{Allowed: !endsClaim(r) || strings.Contains(string(r.OldObject.Raw), disks.ProtectLabel)}
		})
		d.delete(t)
		d.mustSh(t, `kubectl wait pv/$PV --timeout=3m --for=jsonpath={.spec.persistentVolumeReclaimPolicy}=Retain
kubectl -n db label pvc held atmostone.io/protect=true`)
		testutil.Must(t, d.awaitClaim(t.Context(), gone))
		d.expectPurgeAfter(t, false)
	})

	t.Run("a claim that ends again during the last write of its restore keeps its disk", func(t *testing.T) {
		d := c.newDisk(t, "db", "raced", protected)
		d.delete(t)
		testutil.Must(t, d.awaitClaim(t.Context(), gone))
		var written, ended sync.Once
		var raced atomic.Bool
		// The guard judges the claim's end, then the restore's write lands, and only then does the claim go.
		c.neighbour(t, "Validating", d, func(r *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
			if strings.Contains(string(r.Object.Raw), disks.RestoredKey) {
				written.Do(func() {
					_, err := c.sh(t.Context(), "kubectl -n db delete pvc raced --wait=false"+asCI)
					raced.Store(err == nil)
					time.Sleep(time.Second)
				})
			} else if endsClaim(r) {
				ended.Do(func() { time.Sleep(3 * time.Second) })
			}
			return admissionv1.AdmissionResponse{Allowed: true}
		})
		d.mustSh(t, "kubectl atmostone restore -n db pvc/raced")
		if !raced.Load() {
			t.Fatal("the claim was not deleted meanwhile")
		}
		testutil.Must(t, d.readBack(t.Context()))
	})

	t.Run("a replace that one would stop changes nothing", func(t *testing.T) {
		old := c.newDisk(t, "db", "replaced", "")
		old.delete(t)
		testutil.Must(t, old.awaitClaim(t.Context(), gone))
		d := c.newDisk(t, "db", "replaced", "")
		c.neighbour(t, "Validating", d, func(r *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
			return admissionv1.AdmissionResponse{Allowed: r.Operation != admissionv1.Delete}
		})
		if out, err := c.sh(t.Context(), "kubectl atmostone restore -n db pvc/replaced --replace"); err == nil || !strings.Contains(out, "nothing was changed") {
			t.Errorf("got %v:\n%s", err, out)
		}
		testutil.Must(t, d.readBack(t.Context()))
	})

	t.Run("a claim that names no possible volume ends", func(t *testing.T) {
		c.apply(t, namespaceNamed("typo"), `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: typo, name: data},
  spec: {volumeName: persistentvolume/pv-1, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`)
		_, err := c.sh(t.Context(), "kubectl delete namespace typo")
		testutil.Must(t, err)
	})
}

func endsClaim(r *admissionv1.AdmissionRequest) bool {
	return strings.HasSuffix(r.UserInfo.Username, ":pvc-protection-controller")
}

// neighbour registers another webhook for the changes of volumes and claims, until the test ends.
func (c *cluster) neighbour(t *testing.T, kind string, probe *disk, answer func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse) {
	t.Helper()
	var called atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if called.Store(true); json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Response = new(answer(review.Request))
			review.Response.UID = review.Request.UID
			_ = json.NewEncoder(w).Encode(review)
		}
	}))
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	c.apply(t, fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: neighbour}, webhooks: [{
  name: neighbour.example.com, sideEffects: None, failurePolicy: Ignore, admissionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %s},
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE, DELETE], resources: [persistentvolumes, persistentvolumeclaims]}]}]}`,
		kind, server.URL, base64.StdEncoding.EncodeToString(ca)))
	t.Cleanup(func() {
		_, err := c.Kubectl(context.Background(), "delete", kind+"WebhookConfiguration", "neighbour")
		server.Close()
		testutil.Must(t, err)
	})
	testutil.Await(t, "the webhook to be called", func(context.Context) error {
		probe.mustSh(t, "kubectl label pv $PV probe=true --dry-run=server")
		return testutil.Unless(called.Load(), "it was not")
	})
}

func (d *disk) mustSh(t *testing.T, script string) {
	t.Helper()
	_, err := d.sh(t.Context(), script, "PV="+d.volume)
	testutil.Must(t, err)
}

// expectPurgeAfter checks that the disk is in the trash, and whether it has a date.
func (d *disk) expectPurgeAfter(t *testing.T, dated bool) {
	t.Helper()
	volume, err := d.Client.CoreV1().PersistentVolumes().Get(t.Context(), d.volume, metav1.GetOptions{})
	testutil.Must(t, err)
	if _, err := os.Stat(d.file); err != nil || !disks.InTrash(volume) || disks.MarksOf(volume).PurgeAfter.IsZero() == dated {
		t.Errorf("its file: %v; its volume: %+v", err, volume.ObjectMeta)
	}
}

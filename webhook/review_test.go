package webhook

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

// The kind comes last, and the object is null, as it is in every delete.
const wholeReview = `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"r1","operation":"DELETE",
	"userInfo":{"username":"alice"},"options":{"gracePeriodSeconds":0},"object":null,
	"oldObject":{"metadata":{"name":"pg-0","namespace":"db","labels":{"atmostone.io/guard":"true"},"finalizers":["a/b"],
		"deletionTimestamp":"2030-01-02T03:00:00Z","deletionGracePeriodSeconds":30,"managedFields":[
			{"manager":"kubelet","fieldsV1":{"f:status":{}}},
			{"manager":"kubectl","time":"2030-01-02T02:00:00Z","fieldsV1":{"f:ack-at-most-one-risk":{}}}]},
		"spec":{"nodeName":"n7","containers":[{"name":"db"}]},
		"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True","lastTransitionTime":null}]}},
	"kind":{"group":"","version":"v1","kind":"Pod"}}}`

func TestDecodeKeepsWhatTheRulesRead(t *testing.T) {
	at := func(hour int) *metav1.Time { return &metav1.Time{Time: time.Date(2030, 1, 2, hour, 0, 0, 0, time.UTC)} }
	want := Review{UID: "r1", Request: policy.Request{Operation: admissionv1.Delete, User: "alice", Grace: ptr.To[int64](0), Old: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: "pg-0", Namespace: "db", Labels: map[string]string{"atmostone.io/guard": "true"}, Finalizers: []string{"a/b"},
			DeletionTimestamp: at(3), DeletionGracePeriodSeconds: ptr.To[int64](30),
			ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "kubelet"}, {Manager: "kubectl", Time: at(2), FieldsV1: metav1.NewFieldsV1(`{"f:ack-at-most-one-risk":{}}`)}},
		},
		Spec:   corev1.PodSpec{NodeName: "n7"},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}}}
	for name, body := range map[string]string{
		"plain": wholeReview,
		"with keys in another letter case": strings.NewReplacer(
			`"nodeName":"n7"`, `"nodeName":"n7","NodeName":"","nodename":""`,
			`"gracePeriodSeconds":0`, `"gracePeriodSeconds":0,"GracePeriodSeconds":30`,
			`"phase":"Running"`, `"phase":"Running","PHASE":"Failed"`).Replace(wholeReview),
	} {
		data := []byte(body)
		got, err := Decode(data)
		clear(data)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

var malformed = []struct{ old, new, want string }{
	{wholeReview, ``, "EOF"},
	{wholeReview, `null`, "not an admission.k8s.io/v1 AdmissionReview"},
	{wholeReview, wholeReview + `{}`, "after top-level value"},
	{`k8s.io/v1"`, `k8s.io/v1beta1"`, "not an admission.k8s.io/v1 AdmissionReview"},
	{`"request"`, `"Request"`, "no request"},
	{`"uid":"r1",`, ``, "no uid"},
	{`"kind":"Pod"`, `"Kind":"Pod"`, "no kind"},
	{`"DELETE"`, `"delete"`, "operation"},
	{`"DELETE"`, `"UPDATE"`, "no object"},
	{`"oldObject"`, `"oldobject"`, "no oldObject"},
	{`"metadata"`, `"Metadata"`, "no oldObject"},
	{`"DELETE"`, `"CREATE","subResource":"eviction"`, "names no pod"},
	{`"phase":"Running"`, `"phase":"Running","phase":"Failed"`, "duplicate"},
	{`"phase":"Running"`, `"phase":"Running","ph\u0061se":"Failed"`, "duplicate"},
	{`"true"}`, `"true","atmostone.io/guard":"false"}`, "duplicate"},
	{`"gracePeriodSeconds":0`, `"gracePeriodSeconds":"0"`, "gracePeriodSeconds"},
	{`["a/b"]`, `"a/b"`, "finalizers"},
	{`["a/b"]`, `[` + strings.Repeat(`"a",`, kinds.MaxEntries) + `"a"]`, "more than 16384 entries"},
	{`"alice"`, "\"\xff\"", "UTF-8"},
	{`[{"name":"db"}]`, strings.Repeat("[", 20000) + strings.Repeat("]", 20000), "depth"},
}

func TestDecodeRefuses(t *testing.T) {
	for _, tc := range malformed {
		if _, err := Decode([]byte(strings.Replace(wholeReview, tc.old, tc.new, 1))); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%.50s: got %.200v, want %s", tc.new, err, tc.want)
		}
	}
}

// FuzzDecode wants whatever decodes to be valid JSON that the policy can judge in printable lines.
func FuzzDecode(f *testing.F) {
	for _, tc := range malformed[:len(malformed)-3] {
		f.Add([]byte(strings.Replace(wholeReview, tc.old, tc.new, 1)))
	}
	for _, kind := range [][2]string{
		{"", "Pod"}, {"", "Node"}, {"", "Namespace"}, {"", "PersistentVolume"}, {"", "PersistentVolumeClaim"}, {"", "Secret"},
		{"apps", "StatefulSet"}, {"policy", "Eviction"}, {"postgresql.cnpg.io", "Cluster"},
	} {
		body := strings.NewReplacer(`"group":""`, `"group":"`+kind[0]+`"`, `"Pod"`, `"`+kind[1]+`"`).Replace(wholeReview)
		f.Add([]byte(body))
		f.Add([]byte(strings.NewReplacer(`"DELETE"`, `"UPDATE"`, `"object":null`, `"object":{"metadata":{"name":"pg-0",
			"annotations":{"cnpg.io/fencedInstances":"[\"*\"]","ack-at-most-one-risk":"true"}},
			"spec":{"taints":[{"key":"node.kubernetes.io/out-of-service"}],"template":{"spec":{"terminationGracePeriodSeconds":0}}}}`).Replace(body)))
	}
	cluster := policy.NewFake(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n7"}})
	f.Fuzz(func(t *testing.T, data []byte) {
		review, err := Decode(data)
		if err != nil {
			return
		}
		if !json.Valid(data) || review.UID == "" {
			t.Fatalf("decoded %q", data)
		}
		decision := policy.Evaluate(config.Default(), review.Request, policy.NewView(context.Background(), cluster, time.Now()))
		if decision == nil {
			return
		}
		for _, line := range append(decision.Runbook.Lines(), decision.Warnings...) {
			if line == "" || strings.ContainsAny(line, "\n\r\x1b") {
				t.Fatalf("line %q", line)
			}
		}
	})
}

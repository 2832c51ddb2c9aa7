package ack

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

func TestAReasonMustBeOnesOwn(t *testing.T) {
	for change, want := range map[Change]string{
		{Reason: "INC-7"}:                  "<nil>",
		{Remove: true}:                     "<nil>",
		{Reason: " "}:                      "say why",
		{Reason: policy.ReasonPlaceholder}: "is a placeholder",
		{Reason: strings.Repeat("x", 257)}: "longer than the audit trail keeps",
	} {
		if got := fmt.Sprint(change.Validate()); !strings.Contains(got, want) {
			t.Errorf("%+v: got %s, want %s", change, got, want)
		}
	}
}

func TestDataLossOnASetGoesToItsOwnClaims(t *testing.T) {
	meta := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "db", Name: name, UID: types.UID(name)}
	}
	set := &appsv1.StatefulSet{ObjectMeta: meta("pg")}
	set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{ObjectMeta: meta("data")}}
	named, owned := &corev1.PersistentVolumeClaim{ObjectMeta: meta("data-pg-0")}, &corev1.PersistentVolumeClaim{ObjectMeta: meta("wal")}
	owned.OwnerReferences = []metav1.OwnerReference{{UID: set.UID}}
	session := &kube.Session{Client: fake.NewClientset(named, owned, &corev1.PersistentVolumeClaim{ObjectMeta: meta("shared")})}

	carriers, err := ForDataLoss(t.Context(), session, []Object{{kinds.Set, set}, {kinds.Claim, named}})
	if err != nil || len(carriers) != 2 || carriers[0].GetName() != "data-pg-0" || carriers[1].GetName() != "wal" {
		t.Errorf("got %v, %v", carriers, err)
	}
	for want, object := range map[string]Object{
		"has no PVCs of its own": {kinds.Set, &appsv1.StatefulSet{ObjectMeta: meta("web")}},
		"and not pod db/pg-0":    {kinds.Pod, &corev1.Pod{ObjectMeta: meta("pg-0")}},
	} {
		if _, err := ForDataLoss(t.Context(), session, []Object{object}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

package policy

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestACopyOnANewObjectDoesNotCount(t *testing.T) {
	now := time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)
	const alone, shared = `"f:annotations":{"f:ack-data-loss-risk":{}}`, `"f:annotations":{"f:ack-data-loss-risk":{},"f:note":{}}`
	const labelled = alone + `,"f:labels":{"f:team":{}}`
	for name, tc := range map[string]struct {
		object          metav1.Object
		manager, fields string
		written         time.Duration
		want            AckState
	}{
		"annotated":                           {&corev1.PersistentVolumeClaim{}, "kubectl-annotate", alone, 0, AckValid},
		"annotated twice":                     {&corev1.PersistentVolumeClaim{}, "kubectl-annotate", shared, 0, AckValid},
		"written as the second changed":       {&corev1.PersistentVolumeClaim{}, "kubectl-create", shared, -time.Second, AckValid},
		"restored with its managedFields":     {&corev1.PersistentVolumeClaim{}, "kubectl-annotate", alone, -time.Minute, AckInherited},
		"the same, beside another annotation": {&corev1.PersistentVolumeClaim{}, "kubectl-annotate", shared, -720 * time.Hour, AckInherited},
		"a Namespace from Git":                {&corev1.Namespace{}, "kustomize-controller", labelled, 0, AckInherited},
		"a Namespace that a person applied":   {&corev1.Namespace{}, "kubectl", labelled, 0, AckValid},
	} {
		tc.object.SetCreationTimestamp(metav1.NewTime(now))
		tc.object.SetAnnotations(map[string]string{DataLoss.Key(): AckAccepted})
		tc.object.SetManagedFields([]metav1.ManagedFieldsEntry{{
			Manager: tc.manager, Time: new(metav1.NewTime(now.Add(tc.written))), FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{` + tc.fields + `}}`),
		}})
		if got := DataLoss.On(tc.object, now.Add(time.Minute), time.Hour).State; got != tc.want {
			t.Errorf("%s: it is %s, want %s", name, got, tc.want)
		}
	}
}

func TestAnAcknowledgementIsJudgedAsOfTheDelete(t *testing.T) {
	now := time.Now()
	deleted := metav1.NewTime(now.Add(-3 * time.Hour))
	for before, want := range map[time.Duration]AckState{
		59 * time.Minute: AckValid, 61 * time.Minute: AckExpired, -time.Hour: AckExpired, -150 * time.Minute: AckValid,
	} {
		meta := metav1.ObjectMeta{DeletionTimestamp: &deleted, Annotations: map[string]string{
			DataLoss.Key(): AckAccepted, AckTimeKey: deleted.Add(-before).Format(time.RFC3339),
		}}
		own := Config{AcknowledgementTTL: time.Hour}.ClaimAcknowledgement(&corev1.PersistentVolumeClaim{ObjectMeta: meta}, nil, now)
		shared := Config{AcknowledgementTTL: time.Hour}.ClaimAcknowledgement(&corev1.PersistentVolumeClaim{}, &corev1.Namespace{ObjectMeta: meta}, now)
		if own.State != want || (shared.State == AckValid) != (want == AckValid) {
			t.Errorf("set %s before: the claim's is %s and the namespace's %s, want %s", before, own.State, shared.State, want)
		}
	}
}

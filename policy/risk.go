package policy

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Risk is what a hazard can cost. Its value is the key of the annotation that acknowledges it.
type Risk string

// The risks. The acknowledgement of one never stands in for that of the other.
const (
	TwoWriters Risk = "ack-at-most-one-risk"
	DataLoss   Risk = "ack-data-loss-risk"
)

// Key returns the annotation that acknowledges the risk.
func (r Risk) Key() string { return string(r) }

// AckAccepted is the only value with which an acknowledgement counts.
const AckAccepted = "true"

// Optional annotations that go with an acknowledgement.
const (
	// AckUIDKey binds it to one object, so that a copy of the object does not carry it.
	AckUIDKey = "atmostone.io/ack-uid"
	// AckReasonKey is free text for the audit trail.
	AckReasonKey = "atmostone.io/ack-reason"
	// AckTimeKey, in RFC 3339, gives its age where managedFields does not. Changing it is a renewal.
	AckTimeKey = "atmostone.io/ack-time"
)

// RiskOf returns the risk of forcing the object itself out of the cluster.
func RiskOf(object metav1.Object) Risk {
	switch object.(type) {
	case *corev1.PersistentVolumeClaim, *corev1.PersistentVolume:
		return DataLoss
	}
	return TwoWriters
}

// RisksOn returns the risks that can be acknowledged on an object.
func RisksOn(object metav1.Object) []Risk {
	switch object.(type) {
	case *corev1.Namespace:
		return []Risk{TwoWriters, DataLoss}
	case *corev1.Pod, *corev1.Node, *appsv1.StatefulSet, *storagev1.VolumeAttachment, *corev1.PersistentVolumeClaim,
		*corev1.PersistentVolume:
		return []Risk{RiskOf(object)}
	}
	return nil
}

// AckExpires is false for a StatefulSet, on which an acknowledgement never expires.
func AckExpires(object metav1.Object) bool {
	_, isSet := object.(*appsv1.StatefulSet)
	return !isSet
}

// AckKeys returns every annotation that is part of an acknowledgement.
func AckKeys() []string {
	return []string{TwoWriters.Key(), DataLoss.Key(), AckUIDKey, AckReasonKey, AckTimeKey}
}

// Package risk names what a hazard can cost, and judges the annotations by which a person accepts that.
package risk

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

// Accepted is the only value with which an acknowledgement counts.
const Accepted = "true"

// Optional annotations that go with an acknowledgement.
const (
	// UIDKey binds it to one object, so that a copy of the object does not carry it.
	UIDKey = "atmostone.io/ack-uid"
	// ReasonKey is free text for the audit trail.
	ReasonKey = "atmostone.io/ack-reason"
	// TimeKey, in RFC 3339, gives its age where managedFields does not. Changing it is a renewal.
	TimeKey = "atmostone.io/ack-time"
)

// Of returns the risk of forcing the object itself out of the cluster.
func Of(object metav1.Object) Risk {
	switch object.(type) {
	case *corev1.PersistentVolumeClaim, *corev1.PersistentVolume:
		return DataLoss
	}
	return TwoWriters
}

// On returns the risks that can be acknowledged on an object.
func On(object metav1.Object) []Risk {
	switch object.(type) {
	case *corev1.Namespace:
		return []Risk{TwoWriters, DataLoss}
	case *corev1.Pod, *corev1.Node, *appsv1.StatefulSet, *storagev1.VolumeAttachment, *corev1.PersistentVolumeClaim, *corev1.PersistentVolume:
		return []Risk{Of(object)}
	}
	return nil
}

// Expires is false for a StatefulSet, on which an acknowledgement never expires.
func Expires(object metav1.Object) bool {
	_, isSet := object.(*appsv1.StatefulSet)
	return !isSet
}

// Keys returns every annotation that is part of an acknowledgement.
func Keys() []string { return []string{TwoWriters.Key(), DataLoss.Key(), UIDKey, ReasonKey, TimeKey} }

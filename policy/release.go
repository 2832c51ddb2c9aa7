package risk

import corev1 "k8s.io/api/core/v1"

// The annotations that the plugin's verb release puts on a Node, together with the out-of-service taint.
const (
	// ReleasedKey is the time of the taint and then the members that it is to free, separated by spaces.
	// By the time of a second run they may have left the node, and nothing else would say whom to follow.
	ReleasedKey = "atmostone.io/released"
	// ReleaseReasonKey is free text for the audit trail. It is not [ReasonKey], where it would outlast the
	// taint and pass for the reason of a later acknowledgement.
	ReleaseReasonKey = "atmostone.io/release-reason"
)

// ReleaseReason returns the reason that a change to a Node gives. One that an earlier release left behind is none.
func ReleaseReason(old, next *corev1.Node) string {
	was, is := old.Annotations, next.Annotations
	if was[ReleasedKey] == is[ReleasedKey] && was[ReleaseReasonKey] == is[ReleaseReasonKey] {
		return ""
	}
	return OwnReason(is[ReleaseReasonKey])
}

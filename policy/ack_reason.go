package policy

import (
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/runbook"
)

// These mark the place for a reason in a suggested command.
const (
	ReasonPlaceholder  = "why this is safe"
	CheckedPlaceholder = "what was checked"
)

// placeholders also has the words that stand for a reason in usage lines.
var placeholders = []string{"", ReasonPlaceholder, CheckedPlaceholder, "why", "text", "reason"}

// OwnReason returns a reason as the audit trail keeps it, or "" for a placeholder, in whatever case and punctuation.
func OwnReason(text string) string {
	text = runbook.Excerpt(text)
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	if slices.Contains(placeholders, strings.Join(words, " ")) {
		return ""
	}
	return text
}

// The annotations that the plugin's verb release puts on a Node, together with the out-of-service taint.
const (
	// ReleasedKey is the time of the taint and then the members that it is to free, separated by spaces.
	// By the time of a second run they may have left the node, and nothing else would say whom to follow.
	ReleasedKey = "atmostone.io/released"
	// ReleaseReasonKey is free text for the audit trail. It is not [AckReasonKey], where it would outlast the
	// taint and pass for the reason of a later acknowledgement.
	ReleaseReasonKey = "atmostone.io/release-reason"
)

// releaseReason returns the reason that a change to a Node gives. One that an earlier release left behind is none.
func releaseReason(old, next *corev1.Node) string {
	was, is := old.Annotations, next.Annotations
	if was[ReleasedKey] == is[ReleasedKey] && was[ReleaseReasonKey] == is[ReleaseReasonKey] {
		return ""
	}
	return OwnReason(is[ReleaseReasonKey])
}

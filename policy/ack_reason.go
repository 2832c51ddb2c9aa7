package risk

import (
	"slices"
	"strings"
	"unicode"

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

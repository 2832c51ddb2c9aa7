package policy

import "testing"

func TestNoPlaceholderIsAReason(t *testing.T) {
	for _, text := range []string{"", " \t", "...", ReasonPlaceholder, CheckedPlaceholder, "What was checked.", "‘why this is\u00a0safe’", "<reason>", "TEXT"} {
		if got := OwnReason(text); got != "" {
			t.Errorf("%q counts as the reason %q", text, got)
		}
	}
	for _, text := range []string{"INC-7", "42", "電源オフを確認", "what was checked: the WAL"} {
		if got := OwnReason(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

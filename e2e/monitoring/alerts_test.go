package monitoring

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEveryAlertLinksToItsOwnRunbook(t *testing.T) {
	headings := captures(`(?m)^## (Atmostone\w+)$`, read(t, docsDir+"alerts.md"))
	if diff := cmp.Diff(alertNames(t), headings); diff != "" {
		t.Errorf("alerts (-shipped +with a heading in docs/alerts.md):\n%s", diff)
	}
	for _, a := range alerts(t) {
		if got, want := a.Annotations["runbook_url"], "docs/alerts.md#"+strings.ToLower(a.Alert); got != want {
			t.Errorf("%s links to %q, want %q", a.Alert, got, want)
		}
	}
}

func alertNames(t *testing.T) (names []string) {
	t.Helper()
	for _, a := range alerts(t) {
		names = append(names, a.Alert)
	}
	return distinct(names)
}

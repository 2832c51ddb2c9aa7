package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

// row is one request, and its verdict as "OUTCOME HAZARD". If another reason lets the hazard through, " as REASON" follows,
// and if an acknowledgement would lift a denial, " or OUTCOME". With no decision it is "nothing".
type row struct {
	name    string
	world   world
	request policy.Request
	want    string
}

func verdictOf(d *policy.Decision) string {
	if d == nil {
		return "nothing"
	}
	text := fmt.Sprintf("%s %s", d.Outcome, d.Hazard)
	if d.Reason != d.Hazard {
		text += " as " + string(d.Reason)
	}
	if d.Acknowledged != d.Outcome {
		text += " or " + d.Acknowledged.String()
	}
	return text
}

// checkRows logs each denial, for go test -v to show.
func checkRows(t *testing.T, settings policy.Config, rows []row) {
	t.Helper()
	for _, r := range rows {
		d := r.world.decideTwice(t, settings, r.request)
		switch got := verdictOf(d); {
		case got != r.want:
			t.Errorf("%s: got %q, want %q", r.name, got, r.want)
		case outcome(d) != policy.Deny:
		case !strings.HasPrefix(d.Runbook.Steps[0].Text, "The safe way"):
			t.Errorf("%s: the safe way does not come first:\n%s", r.name, d.Runbook)
		case !(situation{settings, r.world, r.request, d}).outlastsFailedReads(t):
			t.Errorf("%s: a failed read lifts the denial", r.name)
		default:
			t.Logf("%s:\n%s", r.name, d.Runbook)
		}
	}
}

// The states of the node n7.
var (
	onReady      = with(readyNode(), lease(time.Second))
	onNotReady   = with(node(corev1.ConditionFalse))
	onSilent     = with(silentNode())
	onFenced     = with(silentNode(tainted))
	onGone       = with()
	onUnreadable = with().failing(kinds.Node.One)
)

func (w world) and(objects ...metav1.Object) world {
	w.objects = slices.Concat(w.objects, objects)
	return w
}

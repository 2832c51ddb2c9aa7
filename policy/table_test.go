package policy_test

import (
	"fmt"
	"slices"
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

func checkRows(t *testing.T, settings policy.Config, rows []row) {
	t.Helper()
	for _, r := range rows {
		if got := verdictOf(r.world.decideTwice(t, settings, r.request)); got != r.want {
			t.Errorf("%s: got %q, want %q", r.name, got, r.want)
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

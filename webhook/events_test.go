package webhook

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/runbook"
)

func TestOnlyAnAcknowledgementThatWasSetIsRecordedAsOne(t *testing.T) {
	for want, d := range map[string]policy.Decision{
		"Normal Acknowledged": {Outcome: policy.Admit, Hazard: policy.ReasonAckSet},
		"Warning Denied":      {Outcome: policy.Deny, Hazard: policy.ReasonAckRevived},
	} {
		d.Rule, d.Runbook = policy.RuleAcknowledgement, runbook.Runbook{Facts: []string{"A fact."}}
		events := record.NewFakeRecorder(1)
		sendEvent(events, policy.Request{Old: &corev1.Pod{}}, &d)
		if got := <-events.Events; !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

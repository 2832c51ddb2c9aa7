package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// Plugins and guards of different releases meet, so the form is fixed.
func TestTheFormOfADigest(t *testing.T) {
	settings := defaults()
	settings.Mode, settings.Contact = policy.Audit, "#storage, or call"
	tokens := with(silentNode()).hearing(machine.Up).decide(settings, force(pod())).Tokens()
	if diff := cmp.Diff([]string{
		"atmostone.io/decided=force-delete,would_deny,warn,audit",
		"atmostone.io/observed=condition,silent,2030-01-02T02:53:00Z",
		"atmostone.io/observed=witness,up,2030-01-02T03:00:00Z",
		"atmostone.io/contact=#storage, or call",
	}, tokens); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}

	var got policy.Digest
	for _, token := range []string{tokens[0] + ",a later field", tokens[2] + ",a later field", tokens[3]} {
		if !got.Read(token) {
			t.Errorf("%q is no token", token)
		}
	}
	for _, warning := range []string{"atmostone: a,b," + tokens[1], "atmostone.io/decided=node,maybe,warn,audit", "atmostone.io/observed=lease"} {
		if got.Read(warning) {
			t.Errorf("%q is a token", warning)
		}
	}
	if diff := cmp.Diff(policy.Digest{
		Rule: policy.RuleForceDelete, Outcome: policy.WouldDeny, Acknowledged: policy.Warn, Mode: policy.Audit, Contact: settings.Contact,
		Observations: []machine.Observation{{Source: machine.Witness, Reading: machine.Up, At: now}},
	}, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// What the plugin shows as ONCE ACKNOWLEDGED must be what the denial offers.
func TestADenialOffersAnAcknowledgementOnlyIfThatLiftsIt(t *testing.T) {
	forAll(t, func(_ dice, _ world, _ policy.Request, d *policy.Decision) bool {
		if d == nil {
			return true
		}
		offers := strings.Contains(d.Runbook.String(), "-risk=true") && d.Outcome == policy.Deny
		return offers == (d.Acknowledged != d.Outcome) || len(d.Others) > 0
	})
}

func TestEveryCommandOfADenialNamesItsRight(t *testing.T) {
	forAll(t, func(_ dice, _ world, _ policy.Request, d *policy.Decision) bool {
		return d == nil || !slices.ContainsFunc(d.Runbook.Steps, func(step runbook.Step) bool {
			return slices.ContainsFunc(step.Commands, func(c runbook.Command) bool { return c.Needs.Verb == "" })
		})
	})
}

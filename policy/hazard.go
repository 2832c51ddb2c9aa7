package policy

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/runbook"
)

// inquiry is what a rule has to go on.
type inquiry struct {
	config  *Config
	request Request
	caller  Caller
	facts   *Facts
}

// verdict is one row of a rule's table.
type verdict struct {
	plain, acknowledged Outcome
}

var (
	alwaysDeny       = verdict{Deny, Deny}
	needsAcknowledge = verdict{Deny, Warn}
	alwaysWarn       = verdict{Warn, Warn}
	alwaysAdmit      = verdict{Admit, Admit}
)

// hazard is what a rule found. It says nothing of exemptions, trust or modes.
type hazard struct {
	reason  Reason
	verdict verdict
	// waiver is why the verdict is mild, where that is not the hazard's own nature.
	waiver Reason
	object metav1.Object

	node       *NodeEvidence
	witness    Witness
	finalizers []string
	// ack is the one that counts, or else the one that the denial offers.
	ack Acknowledgement
	// forces marks a hazard that a trusted identity may run.
	forces bool
	// peopleOnly marks a hazard that would pass if the caller were automation.
	peopleOnly bool

	facts []string
	// safeWay comes before the override.
	safeWay []runbook.Step
	// override replaces the usual advice, to annotate and repeat, where that would not work.
	override []runbook.Step
}

// say adds the facts that are not empty.
func (h *hazard) say(facts ...string) {
	for _, fact := range facts {
		if fact != "" {
			h.facts = append(h.facts, fact)
		}
	}
}

// advise adds a step to the safe way.
func (h *hazard) advise(text string, commands ...string) {
	h.safeWay = append(h.safeWay, runbook.Do(text, commands...))
}

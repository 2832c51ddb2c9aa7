package policy

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// inquiry is what a rule has to go on.
type inquiry struct {
	config  *Config
	request Request
	caller  Caller
	view    *View
	// readNamespace is by name, unless the request reaches across the cluster.
	readNamespace func(name string) (*corev1.Namespace, error)
}

// A finding is what a rule observed in a request. It embeds a hazard, and a small situation of its own.
type finding interface {
	found() hazard
	// table maps the situation, and nothing else, to a verdict.
	table() verdict
	// describe writes the message.
	describe(*inquiry, verdict) message
}

// hazard is what every finding has. It says nothing of exemptions, trust or modes.
type hazard struct {
	object metav1.Object
	// ack is the one that counts, or else the one that the denial offers. It is zero where none could help.
	ack Acknowledgement
	// machine is nil where no node bears on the request.
	machine    *machine.Machine
	finalizers []string
	// affected are the members or the claims that the request would take with it.
	affected []kinds.Ref
	// home is the namespace whose mode holds, if that is not the object's.
	home string
	// installMode marks a hazard on which no namespace's label has a say.
	installMode bool
	// forces marks a hazard that a trusted identity may run.
	forces bool
	// peopleOnly marks a hazard that would pass if the caller were automation.
	peopleOnly bool
	// deployed marks a hazard that would pass if the caller, which may be an operator, were not taken for a deploy tool.
	deployed bool
}

func (h hazard) found() hazard { return h }

// newHazard starts a hazard on the request's own object. The risk chooses the acknowledgement.
func (in *inquiry) newHazard(r Risk, object metav1.Object) hazard {
	return hazard{object: object, ack: in.acknowledgement(r, object)}
}

// verdict is one row of a rule's table. With the zero verdict, the rule has nothing to say.
type verdict struct {
	hazard              Reason
	plain, acknowledged Outcome
	// waiver is why the verdict is mild, where that is not the hazard's own nature.
	waiver Reason
}

func deny(hazard Reason) verdict { return verdict{hazard: hazard, plain: Deny, acknowledged: Deny} }
func warn(hazard Reason) verdict { return verdict{hazard: hazard, plain: Warn, acknowledged: Warn} }
func admit(hazard Reason) verdict {
	return verdict{hazard: hazard, plain: Admit, acknowledged: Admit}
}

// denyUnlessAcknowledged warns once the risk is acknowledged.
func denyUnlessAcknowledged(hazard Reason) verdict {
	return verdict{hazard: hazard, plain: Deny, acknowledged: Warn}
}

// denyAnyone spares a controller the warning, which it could not read.
func denyAnyone(hazard Reason, caller Caller) verdict {
	if caller == Automation {
		return verdict{hazard: hazard, plain: Deny, acknowledged: Admit}
	}
	return denyUnlessAcknowledged(hazard)
}

func (v verdict) because(waiver Reason) verdict {
	v.waiver = waiver
	return v
}

// message is what a rule has to say. Only a denial shows the steps.
type message struct {
	sentences []string
	// afterwards says what to do about a request that is admitted.
	afterwards string
	// safeWay starts with a step that needs no rights beyond the request's own namespace, which may be all that its sender has.
	safeWay []runbook.Step
	// override replaces the usual advice, to annotate and repeat, where that would not work.
	override []runbook.Step
	// remedy is the lasting cure, in case the request is routine work. It has no command, which would be pasted unread.
	remedy string
}

// add takes the sentences that are not empty.
func (m *message) add(sentences ...string) {
	for _, sentence := range sentences {
		if sentence != "" {
			m.sentences = append(m.sentences, sentence)
		}
	}
}

func (m *message) advise(text string, commands ...runbook.Command) {
	m.safeWay = append(m.safeWay, runbook.Do(text, commands...))
}

func (m *message) overrideWith(text string, commands ...runbook.Command) {
	m.override = []runbook.Step{runbook.Do(text, commands...)}
}

package policy

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/runbook"
)

// rules lists every rule. A check returns nil for a request that is none of its business.
var rules = []struct {
	name  Rule
	check func(*inquiry) *hazard
}{
	{RuleForceDelete, checkForceDelete},
	{RuleFinalizer, checkFinalizer},
	{RuleZeroGrace, checkZeroGrace},
	{RuleNode, checkNode},
	{RuleVolume, checkVolume},
	{RuleFence, checkFence},
	{RuleAcknowledgement, checkAcknowledgement},
}

// Rules returns the rules that can deny, and so have a mode.
func Rules() []Rule {
	var all []Rule
	for _, rule := range rules {
		if rule.name != RuleAcknowledgement {
			all = append(all, rule.name)
		}
	}
	return all
}

// Decide judges a request, and returns nil if no rule guards it. Where several do, the strictest
// decides. The decision is final once facts has no open question, and is cautious until then.
func Decide(config Config, request Request, facts *Facts) *Decision {
	subject := request.subject()
	if subject == nil || config.Exempt(homeNamespace(subject)) {
		return nil
	}
	if pod, ok := subject.(*corev1.Pod); ok && ownKubelet(request.User, pod) {
		return nil
	}
	in := &inquiry{config: &config, request: request, caller: config.Caller(request.User), facts: facts}
	var strictest *Decision
	var warnings []string
	for _, rule := range rules {
		h := rule.check(in)
		if h == nil {
			continue
		}
		d := in.judge(rule.name, h)
		warnings = append(warnings, d.Warnings...)
		if strictest == nil || d.Outcome < strictest.Outcome {
			strictest = d
		}
	}
	if strictest != nil && strictest.Outcome != Deny {
		strictest.Warnings = warnings
	}
	return strictest
}

func ownKubelet(user string, pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && user == KubeletPrefix+pod.Spec.NodeName
}

// judge applies trust, the acknowledgement and the mode to a hazard.
func (in *inquiry) judge(rule Rule, h *hazard) *Decision {
	d := &Decision{
		Rule: rule, Outcome: h.verdict.plain, Hazard: h.reason, Reason: h.reason, Mode: in.config.ModeOf(rule),
		Caller: in.caller, Object: RefTo(h.object), Node: h.node, Witness: h.witness,
		Acknowledgement: h.ack, SetsAcknowledgement: in.setsAcknowledgement(), RemovedFinalizers: h.finalizers,
	}
	switch {
	case h.waiver != "":
		d.Reason = h.waiver
	case h.forces && in.config.Trusts(in.request.User, nodeState(h.node)):
		d.Outcome, d.Reason = Admit, ReasonTrusted
	case h.ack.State == Valid && h.verdict.acknowledged != h.verdict.plain:
		d.Outcome, d.Reason = h.verdict.acknowledged, ReasonAcknowledged
	}
	if d.Outcome != Admit {
		d.Mode = in.config.ModeIn(rule, in.namespaceLabels(h))
	}
	d.Runbook = in.runbook(h, d)
	if d.Outcome == Deny && d.Mode != Enforce {
		d.Outcome = WouldDeny
	}
	if d.Mode != Audit && (d.Outcome == Warn || d.Outcome == WouldDeny) {
		d.Warnings = d.Runbook.Lines()
		d.Warnings[0] = warningPrefix[d.Outcome] + d.Warnings[0]
	}
	return d
}

// WouldDenyPrefix starts the warning that stands for a denial in warn mode.
const WouldDenyPrefix = "atmostone would deny this: "

var warningPrefix = map[Outcome]string{Warn: "atmostone: ", WouldDeny: WouldDenyPrefix}

func nodeState(node *NodeEvidence) NodeState {
	if node == nil {
		return Unreadable
	}
	return node.State
}

// namespaceLabels returns none for a namespace that cannot be read, so that the install's mode holds.
func (in *inquiry) namespaceLabels(h *hazard) map[string]string {
	if namespace, ok := h.object.(*corev1.Namespace); ok {
		return namespace.Labels
	}
	if name := homeNamespace(h.object); name != "" {
		if namespace, _ := in.facts.Namespace(name); namespace != nil {
			return namespace.Labels
		}
	}
	return nil
}

// runbook writes the facts and, for a denial, the safe way and then the override.
func (in *inquiry) runbook(h *hazard, d *Decision) runbook.Runbook {
	h.say(h.witness.Sentence())
	failures := in.facts.Failures()
	for _, failure := range failures[:min(len(failures), runbook.MaxListed)] {
		h.say(fmt.Sprintf("The guard could not read %s: %s", failure.Question, runbook.Excerpt(failure.Err.Error())))
	}
	if d.Reason == ReasonAcknowledged {
		h.say(fmt.Sprintf("Admitted on %s on %s %s.", h.ack.Key, h.ack.On.Resource(), h.ack.On))
	}
	if d.Outcome != Deny {
		return runbook.Runbook{Facts: h.facts}
	}
	steps := slices.Concat(h.safeWay, h.override)
	if h.verdict.acknowledged != Deny {
		h.say(h.ack.Problem(in.facts.now))
		if h.override == nil {
			steps = append(steps, runbook.Do("To accept the risk instead, then repeat the "+in.verb()+":", h.ack.Commands()...))
		}
	}
	if hint := in.settingHint(h); hint != "" {
		steps = append(steps, runbook.Do(hint))
	}
	return runbook.Runbook{Facts: h.facts, Steps: steps}
}

// settingHint names the setting where a denial rests on who the caller is taken to be.
func (in *inquiry) settingHint(h *hazard) string {
	user := runbook.Excerpt(in.request.User)
	switch {
	case user == "":
		// A manifest that is checked offline has no caller.
	case h.peopleOnly && in.config.ActsForPeople(in.request.User):
		return fmt.Sprintf("%q counts as a person, by the guard's setting people.", user)
	case h.peopleOnly:
		return fmt.Sprintf("%q counts as a person. If it is a controller, add it to the guard's setting extraAutomation.", user)
	case h.forces && in.caller == Automation && h.reason != ReasonSpecZeroGrace:
		return fmt.Sprintf("If %q makes sure that the pod has stopped, add it to the guard's setting trusted.", user)
	}
	return ""
}

func (in *inquiry) verb() string {
	if in.request.Old != nil && in.request.Object != nil {
		return "change"
	}
	return "delete"
}

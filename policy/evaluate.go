package policy

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

// A rule's observe returns nil for a request that is none of its business.
type rule struct {
	name    Rule
	observe func(*inquiry) finding
}

func rules() []rule {
	return []rule{
		{RuleForceDelete, observeForceDelete},
		{RuleFinalizer, observeFinalizer},
		{RuleZeroGrace, observeZeroGrace},
		{RuleNode, observeNode},
		{RuleVolume, observeVolume},
		{RuleVolume, observeStorage},
		{RuleFence, observeFence},
		{RuleAcknowledgement, observeAcknowledgement},
	}
}

// Rules returns the rules that have a mode of their own.
func Rules() []Rule {
	var all []Rule
	for _, rule := range rules() {
		if rule.name != RuleAcknowledgement {
			all = append(all, rule.name)
		}
	}
	return slices.Compact(all)
}

// Evaluate judges a request, and returns nil if no rule guards it. Where several do, the strictest decides.
func Evaluate(config Config, request Request, view *View) *Decision {
	subject := request.subject()
	if subject == nil || config.Exempt(homeNamespace(subject)) || !config.Guards(kinds.Of(subject)) {
		return nil
	}
	if pod, ok := subject.(*corev1.Pod); ok && ownKubelet(request.User, pod) {
		return nil
	}
	// Its labels give the mode, so it must not wait behind a read that hangs. A drain's evictions seldom need it.
	if _, evicts := subject.(*policyv1.Eviction); kinds.Of(subject) != kinds.Namespace && (!evicts || request.Grace != nil) {
		view.home = homeNamespace(subject)
	}
	in := &inquiry{config: &config, request: request, caller: config.Caller(request.User), view: view, readNamespace: view.Namespace}
	var all []judgement
	for _, rule := range rules() {
		f := rule.observe(in)
		if f == nil || f.table() == (verdict{}) {
			continue
		}
		// Every decision says whether the request sets an acknowledgement, so that needs no second record.
		if rule.name != RuleAcknowledgement || len(all) == 0 || f.table().plain == Deny {
			all = append(all, in.judge(rule.name, f))
		}
	}
	if len(all) == 0 {
		return nil
	}
	// Of equals, the one that affects other objects decides, so that the history follows those.
	strictest := slices.MinFunc(all, func(a, b judgement) int {
		return cmp.Or(cmp.Compare(a.Outcome, b.Outcome), cmp.Compare(len(b.Affected), len(a.Affected)))
	})
	var warnings []string
	for _, j := range all {
		if warnings = append(warnings, j.Warnings...); j.Decision != strictest.Decision {
			strictest.absorb(j)
		}
	}
	if strictest.Outcome != Deny {
		strictest.Warnings = warnings
	}
	return strictest.Decision
}

// judgement is one rule's decision, with the rule's own sentences.
type judgement struct {
	*Decision
	sentences []string
}

// absorb keeps what another rule found in the same request.
func (j judgement) absorb(other judgement) {
	if j.Acknowledged = min(j.Acknowledged, other.Acknowledged); other.Rule != j.Rule {
		j.Others = append(j.Others, other.Rule)
	}
	j.RemovedFinalizers = append(j.RemovedFinalizers, other.RemovedFinalizers...)
	if j.Node == nil {
		j.Node = other.Node
	}
	for _, sentence := range other.sentences {
		if !slices.Contains(j.Runbook.Facts, sentence) {
			j.Runbook.Facts = append(j.Runbook.Facts, sentence)
		}
	}
}

func ownKubelet(user string, pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && user == KubeletPrefix+pod.Spec.NodeName
}

// judge applies trust, the acknowledgement and the mode to a finding.
func (in *inquiry) judge(rule Rule, f finding) judgement {
	h, v := f.found(), f.table()
	d := &Decision{
		Rule: rule, Outcome: v.plain, Hazard: v.hazard, Reason: v.hazard, Mode: in.config.ModeOf(rule),
		Caller: in.caller, Object: kinds.RefTo(h.object), Node: h.machine,
		Namespace: cmp.Or(h.home, homeNamespace(h.object)), Acknowledgement: h.ack, Affected: h.affected, RemovedFinalizers: h.finalizers,
	}
	_, d.SetsAcknowledgement = in.riskAcknowledged()
	state := machine.Unreadable
	if h.machine != nil {
		state = h.machine.State
	}
	switch {
	case v.waiver != "":
		d.Reason = v.waiver
	case h.forces && in.config.Trusts(in.request.User, state):
		d.Outcome, d.Reason = Admit, ReasonTrusted
	case h.ack.State == AckValid && v.acknowledged != v.plain:
		d.Outcome, d.Reason = v.acknowledged, ReasonAcknowledged
	}
	if d.Outcome != Admit && !h.installMode {
		d.Mode = in.config.ModeIn(rule, in.labelsOf(d.Namespace))
	}
	said := f.describe(in, v)
	d.Runbook = in.runbook(h, v, said, d)
	if d.Outcome == Deny && d.Mode != Enforce {
		d.Outcome = WouldDeny
	}
	// An override with no command is advice to do something else.
	if d.Acknowledged = d.Outcome; d.Outcome.Refuses() && v.acknowledged != Deny &&
		(said.override == nil || said.override[0].Commands != nil) {
		d.Acknowledged = v.acknowledged
	}
	if d.Mode != Audit && (d.Outcome == Warn || d.Outcome == WouldDeny) {
		shown := d.Runbook
		if d.Outcome == WouldDeny {
			shown = unenforced(d, said)
		}
		d.Warnings = shown.Lines()
		d.Warnings[0] = warningPrefix[d.Outcome] + d.Warnings[0]
	}
	return judgement{d, said.sentences}
}

var warningPrefix = map[Outcome]string{Warn: "atmostone: ", WouldDeny: "atmostone would deny this: "}

// namespace returns nil for one that is gone. The request's own needs no read.
func (in *inquiry) namespace(name string) (*corev1.Namespace, error) {
	if namespace, isSubject := in.request.subject().(*corev1.Namespace); isSubject && namespace.Name == name {
		return namespace, nil
	} else if name == "" {
		return nil, nil
	}
	return in.readNamespace(name)
}

// labelsOf returns none for a namespace that cannot be read, so that the install's mode holds.
func (in *inquiry) labelsOf(name string) map[string]string {
	if namespace, _ := in.namespace(name); namespace != nil {
		return namespace.Labels
	}
	return nil
}

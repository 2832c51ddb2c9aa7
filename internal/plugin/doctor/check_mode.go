package doctor

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// Unenforced is a namespace whose labels choose a mode that is milder than the expected one.
type Unenforced struct {
	Name string `json:"name"`
	// Rules has each rule with such a mode.
	Rules map[policy.Rule]policy.Mode `json:"rules"`
}

// String names the rules, or the one mode that they all have.
func (u Unenforced) String() string {
	var each []string
	modes := sets.New[policy.Mode]()
	for _, rule := range policy.Rules() {
		if mode, ok := u.Rules[rule]; ok {
			modes.Insert(mode)
			each = append(each, fmt.Sprintf("%s: %s", rule, mode))
		}
	}
	if modes.Len() == 1 && len(each) == len(policy.Rules()) {
		each = []string{modes.UnsortedList()[0].String()}
	}
	return fmt.Sprintf("%s (%s)", u.Name, strings.Join(each, ", "))
}

func listUnenforced(namespaces []Unenforced) string {
	var each []string
	for _, namespace := range namespaces {
		each = append(each, namespace.String())
	}
	return runbook.Count(len(each), "namespace") + ": " + runbook.List(each)
}

func (o Options) expected() policy.Mode { return ptr.Deref(o.ExpectedMode, policy.Enforce) }

// modeWords completes "every rule is".
func modeWords(mode policy.Mode) string {
	if mode == policy.Enforce {
		return "enforced"
	}
	return "in " + mode.String() + " mode"
}

func (e *examination) modeCure() string {
	return fmt.Sprintf("Set mode: %s in atmostone's configuration, and look at its rules and at the namespace's label %s.",
		e.expected(), policy.ModeLabel)
}

// asExpected is the configuration with the expected mode, so that only a namespace's labels can choose another.
func (e *examination) asExpected() policy.Config {
	config := e.guard.Config
	config.Mode, config.RuleModes = e.expected(), nil
	return config
}

// otherModes returns the namespaces in which a force delete does not show the expected mode.
func (e *examination) otherModes() (names []string) {
	config := e.asExpected()
	for _, namespace := range e.labelled.value {
		if e.Namespace == "" && config.ModeIn(policy.RuleForceDelete, namespace.Labels) != e.expected() {
			names = append(names, namespace.Name)
		}
	}
	return names
}

func (e *examination) unenforced() (found []Unenforced) {
	config := e.asExpected()
	for _, namespace := range e.labelled.value {
		rules := map[policy.Rule]policy.Mode{}
		for _, rule := range policy.Rules() {
			if mode := config.ModeIn(rule, namespace.Labels); mode > e.expected() {
				rules[rule] = mode
			}
		}
		if len(rules) > 0 && e.covers(namespace.Name) {
			found = append(found, Unenforced{namespace.Name, rules})
		}
	}
	return found
}

func (e *examination) checkMode() Check {
	if e.guard.ConfigErr != nil {
		return notChecked("reading atmostone's configuration", e.guard.ConfigErr)
	}
	config, wanted := e.guard.Config, modeWords(e.expected())
	if e.guard.Origin == "" {
		config = e.asExpected()
	}
	// A mode that is expected of one namespace may come from its labels.
	var labels map[string]string
	if e.ExpectedMode != nil && e.Namespace != "" {
		if config.Exempt(e.Namespace) {
			return result(Fault, "%s is exempt, and so has no mode", e.Namespace)
		}
		if i := slices.IndexFunc(e.labelled.value, func(ns metav1.ObjectMeta) bool { return ns.Name == e.Namespace }); i >= 0 {
			labels = e.labelled.value[i].Labels
		} else if e.labelled.err != nil {
			return notChecked("listing the namespaces", e.labelled.err)
		}
	}
	var others []string
	for _, rule := range policy.Rules() {
		if mode := config.ModeIn(rule, labels); mode != e.expected() {
			others = append(others, fmt.Sprintf("%s (%s)", rule, mode))
		}
	}
	switch unenforced := e.unenforced(); {
	case len(others) > 0 && e.guard.Origin != "":
		return result(Fault, "not %s: %s", wanted, runbook.List(others)).cure(e.modeCure())
	case len(unenforced) > 0:
		return result(Warning, "not %s in %s", wanted, listUnenforced(unenforced)).
			cure("Remove the label from a namespace that is ready for it:", kinds.Namespace.List("-L", policy.ModeLabel))
	case e.labelled.err != nil:
		return notChecked("listing the namespaces", e.labelled.err)
	case e.guard.Origin == "":
		return result(Skipped, "atmostone's configuration is not known; the dry runs show the mode of two rules")
	}
	return result(OK, "every rule is %s, by %s", wanted, e.guard.Origin)
}

package policy

import (
	"fmt"
	"regexp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// runbook writes the facts and, for a denial, the safe way and then the override.
func (in *inquiry) runbook(h hazard, v verdict, m message, d *Decision) runbook.Runbook {
	if h.machine != nil {
		m.add(h.machine.ProbeSentences()...)
	}
	failures := in.view.Failures()
	for _, failure := range failures[:min(len(failures), runbook.MaxListed)] {
		m.add(fmt.Sprintf("atmostone could not read %s: %s", failure.Query, runbook.Excerpt(failure.Err.Error())))
	}
	if d.Reason == ReasonAcknowledged {
		m.add(fmt.Sprintf("Admitted, since %s has the annotation %s.", h.ack.On.Noun(), h.ack.Key))
	}
	if d.Outcome != Deny {
		m.add(m.afterwards)
		return runbook.Runbook{Facts: m.sentences}
	}
	steps := slices.Concat(m.safeWay, m.override)
	if v.acknowledged != Deny {
		m.add(h.ack.Problem(in.view.Now()))
		if m.override == nil {
			steps = append(steps, runbook.Do(in.accept(Risk(h.ack.Key)), h.ack.Commands()...))
		}
		if in.config.RequireReason {
			steps = append(steps, runbook.Do("This cluster also asks for a reason, in your own words, in "+AckReasonKey+"."))
		}
	}
	if m.remedy != "" {
		steps = append(steps, runbook.Do(m.remedy))
	}
	// To a person, the advice to count them as a controller is noise. The log has it for everyone.
	user := in.request.User
	if d.Setting, d.Hint = in.settingHint(h, v); d.Hint != "" &&
		(in.caller == Automation || in.config.ActsForPeople(user) || looksLikeProgram(user)) {
		steps = append(steps, runbook.Do(d.Hint))
	}
	d.Contact = runbook.Excerpt(in.config.Contact)
	return runbook.Runbook{Facts: m.sentences, Steps: append(steps, in.config.ForHelp()...)}
}

// ForHelp is the last step of a denial, if there is a contact.
func (c Config) ForHelp() []runbook.Step {
	if c.Contact == "" {
		return nil
	}
	return []runbook.Step{runbook.Do("For help: " + runbook.Excerpt(c.Contact))}
}

var looksLikeProgram = regexp.MustCompile(`(?i)controller|operator|manager|scheduler|scaler|provisioner|supervisor|service|daemon|` +
	`\b(agent|bot|robot|ci)\b|^kubernetes-admin$`).MatchString

// settingHint names the setting where a denial rests on who the caller is taken to be.
func (in *inquiry) settingHint(h hazard, v verdict) (Setting, string) {
	user := runbook.Excerpt(in.request.User)
	switch {
	case user == "":
		// A manifest that is checked offline has no caller.
	case h.deployed:
		return SettingExtraOperators, fmt.Sprintf("If %q deletes PVCs in its routine work, "+
			"add it to atmostone's setting disks.extraOperators.", user)
	case h.peopleOnly && in.config.ActsForPeople(in.request.User):
		return SettingPeople, fmt.Sprintf("%q acts for people, and is judged as one: see atmostone's setting people.", user)
	case h.peopleOnly:
		return SettingExtraAutomation, fmt.Sprintf("%q is judged as a person. "+
			"If it is a controller, add it to atmostone's setting extraAutomation.", user)
	case h.forces && v.hazard == ReasonNodeDeleted:
		return SettingTrusted, fmt.Sprintf("If %q makes sure that the node's pods have stopped, "+
			"add it to atmostone's setting trusted.", user)
	case h.forces && in.caller == Automation && v.hazard != ReasonSpecZeroGrace:
		return SettingTrusted, fmt.Sprintf("If %q makes sure that the pod has stopped, add it to atmostone's setting trusted.", user)
	}
	return "", ""
}

// accept introduces the commands that acknowledge a risk.
func (in *inquiry) accept(r Risk) string {
	if r == DataLoss {
		return "Or accept the loss, and then repeat the " + in.verb() + ":"
	}
	return "Or accept the risk, and then repeat the " + in.verb() + ":"
}

// unenforced is the warning for a denial that the mode let through. Its steps come too late for this request.
func unenforced(d *Decision, m message) runbook.Runbook {
	m.sentences = slices.Clone(d.Runbook.Facts)
	m.add(m.afterwards, fmt.Sprintf("It was admitted, since the rule %s only warns here. Once it is enforced, do this:", d.Rule))
	return runbook.Runbook{Facts: m.sentences, Steps: d.Runbook.Steps}
}

const (
	fixAccess = "If this lasts, a cluster administrator must fix atmostone's access to the API server."
	retryRead = "The safe way: try again. " + fixAccess
)

func (in *inquiry) verb() string {
	if in.request.Old != nil && in.request.Object != nil {
		return "change"
	}
	return "delete"
}

func names(refs []kinds.Ref) (all []string) {
	for _, ref := range refs {
		all = append(all, ref.String())
	}
	return all
}

// Beside completes "a second pod", for a pod or a set. It speaks of data only if there is a claim.
func Beside(object metav1.Object) string {
	var claims int
	switch object := object.(type) {
	case *corev1.Pod:
		claims = len(disks.Mounted(&object.Spec))
	case *appsv1.StatefulSet:
		claims = len(object.Spec.VolumeClaimTemplates) + len(disks.Mounted(&object.Spec.Template.Spec))
	}
	if claims == 0 {
		return "while the first still runs"
	}
	return "on the same data"
}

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
		m.add(fmt.Sprintf("The guard could not read %s: %s", failure.Query, runbook.Excerpt(failure.Err.Error())))
	}
	if d.Reason == ReasonAcknowledged {
		m.add(fmt.Sprintf("Admitted on %s on %s %s.", h.ack.Key, h.ack.On.Resource(), h.ack.On))
	}
	if d.Outcome != Deny {
		m.add(m.afterwards)
		return runbook.Runbook{Facts: m.sentences}
	}
	steps := slices.Concat(m.safeWay, m.override)
	if v.acknowledged != Deny {
		m.add(h.ack.Problem(in.view.Now()))
		if m.override == nil {
			steps = append(steps, runbook.Do("To accept the risk instead, then repeat the "+in.verb()+":", h.ack.Commands()...))
		}
		if in.config.RequireReason {
			steps = append(steps, runbook.Do(fmt.Sprintf("An acknowledgement counts here only with a reason, in your own words, in %s.",
				AckReasonKey)))
		}
	}
	// To a person, the advice to count them as a controller is noise. The log has it for everyone.
	user := in.request.User
	if d.Setting, d.Hint = in.settingHint(h, v); d.Hint != "" &&
		(in.caller == Automation || in.config.ActsForPeople(user) || looksLikeProgram(user)) {
		steps = append(steps, runbook.Do(d.Hint))
	}
	if d.Contact = runbook.Excerpt(in.config.Contact); d.Contact != "" {
		steps = append(steps, runbook.Do("For help: "+d.Contact))
	}
	return runbook.Runbook{Facts: m.sentences, Steps: steps}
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
			"add it to the guard's setting disks.extraOperators.", user)
	case h.peopleOnly && in.config.ActsForPeople(in.request.User):
		return SettingPeople, fmt.Sprintf("%q counts as a person, by the guard's setting people.", user)
	case h.peopleOnly:
		return SettingExtraAutomation, fmt.Sprintf("%q counts as a person. "+
			"If it is a controller, add it to the guard's setting extraAutomation.", user)
	case h.forces && v.hazard == ReasonNodeDeleted:
		return SettingTrusted, fmt.Sprintf("If %q makes sure that the node's pods have stopped, "+
			"add it to the guard's setting trusted.", user)
	case h.forces && in.caller == Automation && v.hazard != ReasonSpecZeroGrace:
		return SettingTrusted, fmt.Sprintf("If %q makes sure that the pod has stopped, add it to the guard's setting trusted.", user)
	}
	return "", ""
}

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

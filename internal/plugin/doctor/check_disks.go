package doctor

import (
	"errors"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy"
)

const reinstall = "Upgrade the Helm release, or apply this version's manifests: a new image alone brings no rights."

// checkTrash goes by the guard's own word, since it has tried its rights and a dry run under its own account.
func (e *examination) checkTrash() Check {
	if !e.reached() {
		return result(NotChecked, "atmostone could not be asked")
	}
	switch e.trash.State {
	case trash.Working:
		if !e.sendsToTrash() {
			return result(Fault, "the registration has no webhook for it, so a deleted PVC's disk is destroyed at once")
		}
		return result(OK, "atmostone can put a deleted PVC's disk into the trash, and empty it")
	case trash.Broken:
		return result(Fault, "%s", e.trash.Cause).cure("Until that is fixed, deleted PVCs may stay Terminating. " +
			"For a missing right, upgrade the Helm release or apply this version's manifests. " +
			"If a policy or another webhook refuses, exempt atmostone's account from it.")
	case trash.Off:
		return result(Warning, "it is off, so a deleted PVC's disk is destroyed at once").
			cure("Remove disks.trash.max from atmostone's configuration.")
	case trash.Idle:
		if e.expected() == policy.Audit {
			return result(OK, "atmostone has what it needs, and keeps no disk in audit mode")
		}
		return result(Warning, "it keeps no disk while the rule volume is in audit mode").cure(e.modeCure())
	}
	return result(Fault, "this version of atmostone has none").cure("Upgrade atmostone to this plugin's version.")
}

// sendsToTrash takes a registration that may not be read for one that does.
func (e *examination) sendsToTrash() bool {
	isTrash := func(w admissionregistrationv1.ValidatingWebhook) bool { return strings.HasPrefix(w.Name, "trash.") }
	return e.guard.Registration == nil || slices.ContainsFunc(e.guard.Registration.Webhooks, isTrash)
}

func (e *examination) checkHistory() Check {
	err := e.history.err
	if err == nil {
		if dropped := e.history.value.Dropped; dropped.Entries > 0 {
			return result(OK, "%s is full, and has dropped entries as new as %s", e.store, history.Stamp(dropped.Newest))
		}
		return result(OK, "it is kept in %s", e.store)
	}
	if !errors.Is(err, history.ErrMissing) && !errors.Is(err, history.ErrCorrupt) && !errors.Is(err, history.ErrLater) {
		return notChecked("reading the history", err)
	}
	cause, cure := kube.HistoryFault(e.store, err)
	return result(Warning, "%s cannot be used: %s", e.store, cause).cure(cure.Text, cure.Commands...)
}

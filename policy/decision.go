package policy

import (
	"fmt"
	"slices"
	"strings"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// Rule names a rule, in the configuration and in the audit trail.
type Rule string

const (
	RuleForceDelete Rule = "force-delete"
	RuleFinalizer   Rule = "finalizer"
	RuleZeroGrace   Rule = "zero-grace"
	RuleNode        Rule = "node"
	RuleVolume      Rule = "volume"
	RuleFence       Rule = "fence"
	// RuleAcknowledgement has no mode of its own.
	RuleAcknowledgement Rule = "acknowledgement"
)

// Outcome is what becomes of a request. A greater outcome is milder.
type Outcome int

const (
	// Deny refuses the request.
	Deny Outcome = iota
	// WouldDeny is a denial that the mode let through.
	WouldDeny
	// Warn admits it, with a warning unless the mode is audit.
	Warn
	// Admit admits it, and only records it.
	Admit
)

var outcomeNames = []string{Deny: "deny", WouldDeny: "would_deny", Warn: "warn", Admit: "admit"}

// Refuses reports whether the rules are against the request, whatever the mode makes of that.
func (o Outcome) Refuses() bool { return o <= WouldDeny }

func (o Outcome) String() string { return outcomeNames[o] }

func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

func (o *Outcome) UnmarshalText(text []byte) error { return parseName(o, outcomeNames, text) }

// Reason says why a decision came out as it did. The set is fixed, since it is a metric label.
type Reason string

// Reasons that name a hazard.
const (
	ReasonForced              Reason = "forced"
	ReasonSpecZeroGrace       Reason = "spec_zero_grace"
	ReasonPodUnreadable       Reason = "pod_unreadable"
	ReasonPhaseWritten        Reason = "phase_written"
	ReasonMarkRemoved         Reason = "mark_removed"
	ReasonFinalizerRemoved    Reason = "finalizer_removed"
	ReasonZeroGraceSet        Reason = "zero_grace_set"
	ReasonZeroGraceKept       Reason = "zero_grace_kept"
	ReasonZeroGracePod        Reason = "zero_grace_pod"
	ReasonAckInTemplate       Reason = "ack_in_template"
	ReasonNodeDeleted         Reason = "node_deleted"
	ReasonOutOfService        Reason = "out_of_service"
	ReasonTaintLifted         Reason = "taint_lifted"
	ReasonDiskDeleted         Reason = "disk_deleted"
	ReasonDiskRetained        Reason = "disk_retained"
	ReasonScaledAway          Reason = "scaled_away"
	ReasonNamespaceDeleted    Reason = "namespace_deleted"
	ReasonProtectedDisk       Reason = "protected_disk"
	ReasonClaimDeleted        Reason = "claim_deleted"
	ReasonOwnerDeleted        Reason = "owner_deleted"
	ReasonCRDDeleted          Reason = "crd_deleted"
	ReasonScaledToNone        Reason = "scaled_to_none"
	ReasonScaledDown          Reason = "scaled_down"
	ReasonClaimRefChanged     Reason = "claim_ref_changed"
	ReasonClaimRefBroken      Reason = "claim_ref_broken"
	ReasonReleasedDiskDeleted Reason = "released_disk_deleted"
	ReasonStorageDeleted      Reason = "storage_deleted"
	ReasonDetached            Reason = "detached"
	ReasonTrashPurged         Reason = "trash_purged"
	ReasonTrashDeleted        Reason = "trash_deleted"
	ReasonTrashUpdated        Reason = "trash_updated"
	ReasonLabelSet            Reason = "label_set"
	ReasonLabelRemoved        Reason = "label_removed"
	ReasonLabelMisspelt       Reason = "label_misspelt"
	ReasonFenceMalformed      Reason = "fence_malformed"
	ReasonFenceDoubtful       Reason = "fence_doubtful"
	ReasonInstanceFenced      Reason = "instance_fenced"
	ReasonAckSet              Reason = "ack_set"
	ReasonAckRevived          Reason = "ack_revived"
)

// Reasons for which a hazard is let through.
const (
	ReasonAcknowledged Reason = "acknowledged"
	ReasonTrusted      Reason = "trusted"
	ReasonAutomation   Reason = "automation"
	ReasonNodeStopped  Reason = "node_stopped"
)

// Setting is a key of the configuration that names users.
type Setting string

// The settings that can let a caller pass.
const (
	SettingTrusted         Setting = "trusted"
	SettingPeople          Setting = "people"
	SettingExtraAutomation Setting = "extraAutomation"
	SettingExtraOperators  Setting = "disks.extraOperators"
)

// Decision is the answer to a guarded request, with its evidence.
type Decision struct {
	Rule    Rule    `json:"rule"`
	Outcome Outcome `json:"outcome"`
	// Acknowledged is what the outcome would be after the commands that the denial gives to accept the risk.
	Acknowledged Outcome `json:"acknowledged"`
	// Hazard is what the rule saw. Reason is the same, unless something let the hazard through.
	Hazard Reason    `json:"hazard"`
	Reason Reason    `json:"reason"`
	Mode   Mode      `json:"mode"`
	Caller Caller    `json:"caller"`
	Object kinds.Ref `json:"object"`
	// Namespace is the one that the request is about, which for a volume is its claim's.
	Namespace string `json:"namespace,omitempty"`

	// Node is nil where no node bears on the decision.
	Node *machine.Machine `json:"node,omitempty"`
	// Acknowledgement is the one that counted, or else the one that was looked for.
	Acknowledgement Acknowledgement `json:"acknowledgement,omitzero"`
	// SetsAcknowledgement is whether this very request sets or renews one.
	SetsAcknowledgement bool     `json:"setsAcknowledgement,omitempty"`
	RemovedFinalizers   []string `json:"removedFinalizers,omitempty"`

	// Affected are the members of a node, or the claims, that the request would take with it.
	Affected []kinds.Ref `json:"affected,omitempty"`
	// Others are the further rules that the request met. Their evidence and facts are in this decision too.
	Others []Rule `json:"otherRules,omitempty"`
	// Setting is set where a denial rests on who the caller is taken to be. Hint says so in a sentence.
	Setting Setting `json:"setting,omitempty"`
	Hint    string  `json:"hint,omitempty"`

	// Contact is whom to ask about a refusal.
	Contact string `json:"contact,omitempty"`
	// Runbook is the message of a denial. For Warn and Admit it has facts only.
	Runbook runbook.Runbook `json:"runbook"`
	// Warnings go to the caller of an admitted request, one line each.
	Warnings []string `json:"warnings,omitempty"`
}

// parseName sets value to the index of text in names.
func parseName[T ~int](value *T, names []string, text []byte) error {
	i := slices.Index(names, string(text))
	if i < 0 {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(names, ", "))
	}
	*value = T(i)
	return nil
}

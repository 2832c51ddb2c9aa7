package policy

import "atmostone.io/atmostone/policy/runbook"

// Rule names a rule, in the configuration and in the audit trail.
type Rule string

// The rules.
const (
	RuleForceDelete Rule = "force-delete"
	RuleFinalizer   Rule = "finalizer"
	RuleZeroGrace   Rule = "zero-grace"
	RuleNode        Rule = "node"
	RuleVolume      Rule = "volume"
	RuleFence       Rule = "fence"
	// RuleAcknowledgement only records that one was set. It has no mode.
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

func (o Outcome) String() string {
	return [...]string{Deny: "deny", WouldDeny: "would_deny", Warn: "warn", Admit: "admit"}[o]
}

// MarshalText writes the outcome's name.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// Reason says why a decision came out as it did. The set is fixed, since it is a metric label.
type Reason string

// Reasons that name a hazard.
const (
	ReasonForced           Reason = "forced"
	ReasonSpecZeroGrace    Reason = "spec_zero_grace"
	ReasonPodUnreadable    Reason = "pod_unreadable"
	ReasonPhaseWritten     Reason = "phase_written"
	ReasonMarkRemoved      Reason = "mark_removed"
	ReasonFinalizerRemoved Reason = "finalizer_removed"
	ReasonZeroGraceSet     Reason = "zero_grace_set"
	ReasonZeroGraceKept    Reason = "zero_grace_kept"
	ReasonZeroGracePod     Reason = "zero_grace_pod"
	ReasonAckInTemplate    Reason = "ack_in_template"
	ReasonNodeDeleted      Reason = "node_deleted"
	ReasonOutOfService     Reason = "out_of_service"
	ReasonDiskDeleted      Reason = "disk_deleted"
	ReasonDiskRetained     Reason = "disk_retained"
	ReasonScaledAway       Reason = "scaled_away"
	ReasonNamespaceDeleted Reason = "namespace_deleted"
	ReasonFenceMalformed   Reason = "fence_malformed"
	ReasonFenceDoubtful    Reason = "fence_doubtful"
	ReasonInstanceFenced   Reason = "instance_fenced"
	ReasonAckSet           Reason = "ack_set"
)

// Reasons for which a hazard is let through.
const (
	ReasonAcknowledged Reason = "acknowledged"
	ReasonTrusted      Reason = "trusted"
	ReasonAutomation   Reason = "automation"
	ReasonNodeStopped  Reason = "node_stopped"
)

// Decision is the answer to a guarded request, with its evidence.
type Decision struct {
	Rule    Rule    `json:"rule"`
	Outcome Outcome `json:"outcome"`
	// Hazard is what the rule saw. Reason is the same, unless something let the hazard through.
	Hazard Reason `json:"hazard"`
	Reason Reason `json:"reason"`
	Mode   Mode   `json:"mode"`
	Caller Caller `json:"caller"`
	Object Ref    `json:"object"`

	// Node is nil where no node bears on the decision.
	Node    *NodeEvidence `json:"node,omitempty"`
	Witness Witness       `json:"witness"`
	// Acknowledgement is the one that counted, or else the one that was looked for.
	Acknowledgement Acknowledgement `json:"acknowledgement,omitzero"`
	// SetsAcknowledgement is whether this very request sets or renews one.
	SetsAcknowledgement bool     `json:"setsAcknowledgement,omitempty"`
	RemovedFinalizers   []string `json:"removedFinalizers,omitempty"`

	// Runbook is the message of a denial. For Warn and Admit it has facts only.
	Runbook runbook.Runbook `json:"runbook"`
	// Warnings go to the caller of an admitted request, one line each.
	Warnings []string `json:"warnings,omitempty"`
}

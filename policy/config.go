package policy

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

// Config is everything that an administrator may set. Package config makes one, from the file and its catalog of other tools.
type Config struct {
	// Mode is the mode of every rule that RuleModes does not name.
	Mode      Mode
	RuleModes map[Rule]Mode
	// ModeFloor is the mildest mode that a namespace's label can choose.
	ModeFloor Mode
	// ExemptNamespaces are never judged.
	ExemptNamespaces []string

	// Owners are the controller kinds, and Markers the labels, that make a pod a member.
	Owners  []schema.GroupKind
	Markers []Marker

	// Automation are the users that are not people. People takes accounts back out of it.
	Automation []UserPattern
	People     []UserPattern
	// Trusted are the users that may force.
	Trusted []Trust

	// DataOwners are the custom resources whose deletion destroys claims.
	DataOwners []disks.Owner
	// Storage are the custom resources that are disks.
	Storage []disks.Storage
	// Deployers are how the names of the deploy tools' accounts end. Installs differ in the namespace, and in a prefix.
	Deployers []string
	// Finalizers are those whose owners are known.
	Finalizers []Finalizer
	// ClaimOperators are the users that never count as deploy tools.
	ClaimOperators []string
	Disks          disks.Settings
	// FailClosed names further requests to refuse while the guard is down.
	FailClosed struct{ NodeDelete, ClaimDelete, ProtectedClaimDelete bool }

	// AcknowledgementTTL is how long an acknowledgement lasts on anything but a StatefulSet.
	AcknowledgementTTL time.Duration
	// RequireReason lets an acknowledgement count only with a reason.
	RequireReason bool
	// Contact is one line on whom to ask for help. Every denial ends with it.
	Contact string
	// DenyAutomatedZeroGrace refuses a member with a grace period of 0 from automation too.
	DenyAutomatedZeroGrace bool
	// Witness dials a node that is not Ready, to see whether its machine answers.
	Witness bool
	// Power says where the server reads whether a machine has power.
	Power machine.PowerSettings
	// GKEAutopilot leaves out Nodes and volumes, for which that platform allows no webhook and no admission policy.
	GKEAutopilot bool
}

// Guards reports whether requests about this kind are judged at all.
func (c Config) Guards(kind *kinds.Kind) bool {
	return !c.GKEAutopilot || kind != kinds.Node && kind != kinds.Volume
}

// What the log and doctor say about GKE Autopilot.
const (
	AutopilotCure = "GKE Autopilot rejects webhooks for Nodes and PersistentVolumes: there, set gkeAutopilot: true."
	AutopilotGaps = "With gkeAutopilot, no request about a Node or a PersistentVolume is judged, " +
		"and no admission policy limits atmostone's right to patch volumes."
)

// Exempt reports whether nothing in the namespace is judged.
func (c Config) Exempt(namespace string) bool {
	return slices.Contains(c.ExemptNamespaces, namespace)
}

// Retention is that of a disk whose claim is deleted now. It is off in audit mode, which changes nothing in the cluster.
func (c Config) Retention() disks.Retention {
	if c.ModeOf(RuleVolume) == Audit {
		return disks.Retention{}
	}
	return c.Disks.Trash
}

// WaitsForTrash reports whether a claim of the namespace stays until its disk is in the trash, however long that takes.
func (c Config) WaitsForTrash(namespace string) bool {
	return c.Disks.Trash.On() && c.ModeOf(RuleVolume) == Enforce && !c.Exempt(namespace)
}

// ListedResources are the custom resources whose metadata the guard lists, when their CRD or their namespace is deleted.
func (c Config) ListedResources() (resources []string) {
	for _, owner := range c.DataOwners {
		if owner.Claims != "" {
			resources = append(resources, owner.Resource)
		}
	}
	for _, system := range c.Storage {
		if system.Namespaced {
			resources = append(resources, system.Resource)
		}
	}
	return resources
}

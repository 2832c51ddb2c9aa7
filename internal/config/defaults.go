package config

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
)

// Default returns the configuration that holds when there is no file.
func Default() policy.Config {
	c := policy.Config{
		Mode: policy.Enforce, ModeFloor: policy.Audit, ExemptNamespaces: []string{"kube-system"},
		AcknowledgementTTL: time.Hour, Witness: true,
	}
	c.FailClosed.NodeDelete = true
	c.Disks.Trash = disks.Retention{Min: time.Hour, Max: 7 * 24 * time.Hour}
	for _, tool := range Tools() {
		if !tool.OwnersNeedPreset {
			c.Owners = append(c.Owners, tool.ownerKinds()...)
		}
		c.DataOwners = append(c.DataOwners, tool.DataOwners...)
		c.Storage = append(c.Storage, tool.Storage...)
		if tool.DeletesClaims {
			c.ClaimOperators = append(c.ClaimOperators, tool.UserNames()...)
		}
		c.Finalizers = append(c.Finalizers, tool.Finalizers...)
		c.Disks.Scratch.Owners = append(c.Disks.Scratch.Owners, tool.Scratch.Owners...)
		c.Disks.Scratch.Labels = append(c.Disks.Scratch.Labels, tool.Scratch.Labels...)
		for _, account := range tool.Accounts {
			if _, name, _ := strings.Cut(account, ":"); tool.Deploys {
				c.Deployers = append(c.Deployers, name)
			}
		}
		for _, marker := range tool.Markers {
			key, value, _ := strings.Cut(marker, "=")
			c.Markers = append(c.Markers, policy.Marker{Key: key, Value: value})
		}
		for _, user := range tool.UserNames() {
			covers := func(p policy.UserPattern) bool { return p.Matches(user) }
			if tool.CountsAs == IsPerson {
				c.People = append(c.People, policy.UserPattern(user))
			} else if tool.CountsAs == IsAutomation && !slices.ContainsFunc(c.Automation, covers) {
				c.Automation = append(c.Automation, policy.UserPattern(user))
			}
		}
	}
	for _, preset := range Presets() {
		if preset.Default {
			c.Trusted = append(c.Trusted, preset.Trusted...)
		}
	}
	return c
}

// Preset trusts a well-known tool, under the accounts of its upstream default install.
type Preset struct {
	Name string
	// Default is whether the preset is on when the configuration does not mention it.
	Default bool
	Trusted []policy.Trust
	// Owners are the controller kinds whose pods it makes members.
	Owners []schema.GroupKind
}

func Presets() (presets []Preset) {
	for _, tool := range Tools() {
		if tool.Preset == "" {
			continue
		}
		preset := Preset{Name: tool.Preset, Default: tool.Default}
		for _, user := range tool.UserNames() {
			preset.Trusted = append(preset.Trusted, policy.Trust{
				User: user, NodeStates: tool.TrustedStates(), AnyState: tool.TrustedAnywhere(),
			})
		}
		if tool.OwnersNeedPreset {
			preset.Owners = tool.ownerKinds()
		}
		presets = append(presets, preset)
	}
	return presets
}

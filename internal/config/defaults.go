package policy

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"atmostone.io/atmostone/internal/catalog"
)

// Preset trusts a well-known tool, under the accounts of its upstream default install.
type Preset struct {
	Name string
	// Default is whether the preset is on when the configuration does not mention it.
	Default bool
	Trusted []Trust
	// Owners are the controller kinds whose pods it makes members.
	Owners []schema.GroupKind
}

// Presets returns every preset.
func Presets() (presets []Preset) {
	for _, tool := range catalog.Tools() {
		if tool.Preset == "" {
			continue
		}
		preset := Preset{Name: tool.Preset, Default: tool.Default}
		for _, user := range tool.UserNames() {
			preset.Trusted = append(preset.Trusted, Trust{User: user, NodeStates: tool.TrustedStates(), AnyState: tool.TrustedAnywhere()})
		}
		if tool.OwnersNeedPreset {
			preset.Owners = tool.OwnerKinds()
		}
		presets = append(presets, preset)
	}
	return presets
}

package policy

import "slices"

// ModeLabel sets the mode of one namespace.
const ModeLabel = "atmostone.io/mode"

// Mode says what becomes of a denial. A greater mode is milder.
type Mode int

const (
	// Enforce refuses the request.
	Enforce Mode = iota
	// WarnOnly admits it, with the denial as a warning.
	WarnOnly
	// Audit admits it silently, and records it.
	Audit
)

// Modes returns every mode, strictest first.
func Modes() []Mode { return []Mode{Enforce, WarnOnly, Audit} }

var modeNames = []string{Enforce: "enforce", WarnOnly: "warn", Audit: "audit"}

func (m Mode) String() string { return modeNames[m] }

func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

func (m *Mode) UnmarshalText(text []byte) error { return parseName(m, modeNames, text) }

// ModeOf returns the mode of a rule where no namespace label says otherwise.
func (c Config) ModeOf(rule Rule) Mode {
	if mode, ok := c.RuleModes[rule]; ok {
		return mode
	}
	return c.Mode
}

// ModeIn returns the mode of a rule in a namespace with these labels. The rule's own label, which is
// ModeLabel, a dot and the rule's name, comes first. A label that names no mode is ignored. The floor
// stops a label from loosening a rule, and never tightens one.
func (c Config) ModeIn(rule Rule, namespaceLabels map[string]string) Mode {
	base := c.ModeOf(rule)
	for _, label := range []string{ModeLabelOf(rule), ModeLabel} {
		if mode := Mode(slices.Index(modeNames, namespaceLabels[label])); mode >= 0 {
			return min(mode, max(base, c.ModeFloor))
		}
	}
	return base
}

// ModeLabelOf returns the label that sets one rule's mode in a namespace.
func ModeLabelOf(rule Rule) string { return ModeLabel + "." + string(rule) }

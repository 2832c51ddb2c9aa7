package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// read lays the file over the defaults. A list replaces its default, and its "extra" twin adds to it.
func read(root value) policy.Config {
	c := Default()
	var extra policy.Config
	presets := map[string]bool{}
	var trusted []trustAt
	automationAt, peopleAt := root, root

	root.fields(fields{
		"mode":               func(v value) { c.Mode = choice(v, policy.Modes()) },
		"rules":              func(v value) { c.RuleModes = ruleModes(v) },
		"namespaceModeFloor": func(v value) { c.ModeFloor = choice(v, policy.Modes()) },
		"exemptNamespaces":   func(v value) { c.ExemptNamespaces = each(v, namespace) },
		"members": func(v value) {
			v.fields(fields{
				"owners":      func(v value) { c.Owners = each(v, owner) },
				"extraOwners": func(v value) { extra.Owners = each(v, owner) },
				"labels":      func(v value) { c.Markers = each(v, marker) },
				"extraLabels": func(v value) { extra.Markers = each(v, marker) },
			})
		},
		"automation":      func(v value) { c.Automation, automationAt = each(v, userPattern), v },
		"extraAutomation": func(v value) { extra.Automation = each(v, userPattern) },
		"people":          func(v value) { c.People, peopleAt = each(v, userPattern), v },
		"extraPeople":     func(v value) { extra.People, peopleAt = each(v, userPattern), v },
		"presets":         func(v value) { presets = presetSwitches(v) },
		"trusted":         func(v value) { trusted = each(v, trust) },
		"disks":           func(v value) { readDisks(v, &c) },
		"failClosed": func(v value) {
			closed := &c.FailClosed
			choices := map[string]*bool{
				"node-delete": &closed.NodeDelete, "claim-delete": &closed.ClaimDelete,
				"protected-claim-delete": &closed.ProtectedClaimDelete,
			}
			listed := each(v, func(v value) string { return choice(v, slices.Sorted(maps.Keys(choices))) })
			for name, setting := range choices {
				*setting = slices.Contains(listed, name)
			}
		},
		"acknowledgementTTL":     func(v value) { c.AcknowledgementTTL = lifetime(v) },
		"requireReason":          func(v value) { c.RequireReason = v.boolean() },
		"contact":                func(v value) { c.Contact = contact(v) },
		"denyAutomatedZeroGrace": func(v value) { c.DenyAutomatedZeroGrace = v.boolean() },
		"power":                  func(v value) { c.Power = power(v) },
		"gkeAutopilot":           func(v value) { c.GKEAutopilot = v.boolean() },
		"witness":                func(v value) { c.Witness = v.boolean() },
	})

	c.Owners, c.Markers = union(c.Owners, extra.Owners), union(c.Markers, extra.Markers)
	// A pattern that comes twice stays, since it may undo a "!" between the two.
	c.Automation, c.People = append(c.Automation, extra.Automation...), append(c.People, extra.People...)
	if len(*root.faults) == 0 {
		checkControlPlane(c, automationAt, peopleAt)
	}
	c.Trusted = nil
	for _, preset := range Presets() {
		if on, set := presets[preset.Name]; on || !set && preset.Default {
			c.Trusted, c.Owners = append(c.Trusted, preset.Trusted...), union(c.Owners, preset.Owners)
		}
	}
	for _, t := range trusted {
		if c.ActsForPeople(t.User) {
			t.at.fail("%q acts for people, by the setting people, and so cannot be trusted", t.User)
		}
		c.Trusted = append(c.Trusted, t.Trust)
	}
	return c
}

// checkControlPlane refuses lists that would have the guard obstruct Kubernetes' own controllers.
func checkControlPlane(c policy.Config, automationAt, peopleAt value) {
	for _, user := range policy.ControlPlane() {
		if c.ActsForPeople(user) {
			peopleAt.fail("this takes %s for a person, which would wedge the cluster; name the accounts more narrowly", user)
			return
		}
		if c.Caller(user) != policy.Automation {
			automationAt.fail("this leaves out %s, which would wedge the cluster; to add to the default list, use extraAutomation", user)
			return
		}
	}
}

func union[T comparable](lists ...[]T) []T {
	var all []T
	for _, item := range slices.Concat(lists...) {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

func ruleModes(v value) map[policy.Rule]policy.Mode {
	modes, known := map[policy.Rule]policy.Mode{}, fields{}
	for _, rule := range policy.Rules() {
		known[string(rule)] = func(v value) { modes[rule] = choice(v, policy.Modes()) }
	}
	v.fields(known)
	return modes
}

func presetSwitches(v value) map[string]bool {
	switches, known := map[string]bool{}, fields{}
	for _, preset := range Presets() {
		known[preset.Name] = func(v value) { switches[preset.Name] = v.boolean() }
	}
	v.fields(known)
	return switches
}

func namespace(v value) string {
	return v.text("the name of a namespace", func(s string) bool { return len(validation.IsDNS1123Label(s)) == 0 })
}

// contact drops the line break that ends a YAML block, and what comes unseen with text that is pasted from a chat.
func contact(v value) string {
	clean := func(s string) string {
		return strings.TrimSpace(strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Zs, r) {
				return ' '
			} else if unicode.Is(unicode.Cf, r) && !unicode.Is(unicode.Join_Control, r) {
				return -1
			}
			return r
		}, s))
	}
	return clean(v.text("one line of plain text, of at most 256 characters", func(s string) bool {
		s = clean(s)
		return s == runbook.Printable(s) && s == runbook.Excerpt(s)
	}))
}

func owner(v value) schema.GroupKind {
	group, kind, _ := strings.Cut(v.text("GROUP/Kind with no version, such as apps/StatefulSet", func(s string) bool {
		group, kind, _ := strings.Cut(s, "/")
		return len(validation.IsDNS1123Subdomain(group)) == 0 && isKind(kind) && kind != strings.ToLower(kind)
	}), "/")
	return schema.GroupKind{Group: group, Kind: kind}
}

func isKind(s string) bool { return len(validation.IsDNS1035Label(strings.ToLower(s))) == 0 }

func marker(v value) policy.Marker {
	key, labelValue, _ := strings.Cut(v.text("a label, as KEY or KEY=VALUE", func(s string) bool {
		key, labelValue, _ := strings.Cut(s, "=")
		return len(validation.IsQualifiedName(key)) == 0 && len(validation.IsValidLabelValue(labelValue)) == 0 && !strings.HasSuffix(s, "=")
	}), "=")
	return policy.Marker{Key: key, Value: labelValue}
}

func userPattern(v value) policy.UserPattern {
	return policy.UserPattern(v.text(`a user name, or the start of one followed by "*"`, func(s string) bool {
		return isUserName(strings.TrimSuffix(strings.TrimPrefix(s, "!"), "*")) && !strings.HasPrefix(s, "!!")
	}))
}

func exactUser(v value) string { return v.text(`one exact user name, with no "*"`, isUserName) }

func isUserName(s string) bool {
	return s != "" && s == strings.TrimSpace(s) && !strings.Contains(s, "*")
}

type trustAt struct {
	policy.Trust
	at value
}

func trust(v value) trustAt {
	t, faults := trustAt{at: v}, len(*v.faults)
	states := map[string]machine.NodeState{}
	var names []string
	for _, state := range []machine.NodeState{machine.Ready, machine.NotReady, machine.Unreachable} {
		states[state.String()], names = state, append(names, state.String())
	}
	names = append(names, AnyState)
	v.fields(fields{
		"user": func(v value) { t.User = exactUser(v) },
		"nodeStates": func(v value) {
			for _, name := range each(v, func(v value) string { return choice(v, names) }) {
				if state, ok := states[name]; ok {
					t.NodeStates = append(t.NodeStates, state)
				}
				t.AnyState = t.AnyState || name == AnyState
			}
		},
	})
	if len(*v.faults) == faults && (t.User == "" || len(t.NodeStates) == 0 && !t.AnyState) {
		v.fail("want both user and nodeStates, a list of %s", strings.Join(names, ", "))
	}
	return t
}

// minLifetime allows for managedFields, which keeps whole seconds.
const minLifetime = 2 * time.Second

func lifetime(v value) (d time.Duration) {
	v.text(fmt.Sprintf("a duration of at least %s, such as 30m or 2h", minLifetime), func(s string) bool {
		d, _ = time.ParseDuration(s)
		return d >= minLifetime
	})
	return d
}

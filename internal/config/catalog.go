package config

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/machine"
)

// Tool is one entry of the catalog, tools.yaml, which is all that atmostone knows of other tools. The default
// configuration, the presets, scan, the tables in docs/tools.md and a test of each entry come from it.
type Tool struct {
	Name string
	// Accounts, as "namespace:name", and Users are those of its upstream default install.
	Accounts, Users []string
	// CountsAs puts them into that default list. Needs is what they should count as, if they do not.
	CountsAs, Needs Caller

	// Trust is the node states in which it has cause to force. A Preset grants that, and is on by Default or not.
	Trust   []string
	Preset  string
	Default bool

	// Owners, as GROUP/Kind, and Markers, as KEY or KEY=VALUE, make its pods members.
	Owners, Markers  []string
	OwnersNeedPreset bool

	DataOwners []disks.Owner
	Storage    []disks.Storage
	// DeletesClaims means that it deletes other people's claims in its routine work, also those of a Helm release.
	DeletesClaims bool
	// Deploys means that it applies manifests, and deletes what leaves them.
	Deploys    bool
	Scratch    disks.Scratch
	Finalizers []policy.Finalizer
	Scan       Scan

	// Sends says in words what it sends. The tests send Request, and expect Answer of the default configuration.
	Sends   string
	Request Request
	Answer  Answer
	Note    string
	// Source is where the facts were read, as "owner/repository path".
	Source []string
}

// Caller is who stands behind a tool's requests.
type Caller string

const (
	IsPerson     Caller = "person"
	IsAutomation Caller = "automation"
)

// Request names one that the tests know how to send.
type Request string

// Answer is "admitted" or "denied".
type Answer string

// AnyState is the choice that also covers a node that cannot be read. Trusting that state alone would
// let a failed read loosen a verdict.
const AnyState = "Any"

// Scan says how scan recognises a tool, and what it adds to the advice that follows from the entry.
type Scan struct {
	// Accounts are patterns for an account's name, in any namespace. One that starts with "!" takes a match back.
	// The default is the names of the tool's own.
	Accounts []string
	// NodeAnnotation shows that the tool manages this cluster from another, Unless that tool is found too.
	NodeAnnotation, Unless string
	// None is why it needs no setting, Optional is one that it may need, and If is when its setting is wanted.
	None, Optional, If string
}

//go:embed tools.yaml
var catalog []byte

// Tools returns every entry. Callers must not change them.
var Tools = sync.OnceValue(func() (tools []Tool) {
	if err := yaml.UnmarshalStrict(catalog, &tools); err != nil {
		panic(err)
	}
	return tools
})

// UserNames returns the tool's accounts and users as the API server names them.
func (t Tool) UserNames() []string {
	var names []string
	for _, account := range t.Accounts {
		names = append(names, policy.AccountPrefix+account)
	}
	return append(names, t.Users...)
}

// TrustedAnywhere reports whether Trust holds AnyState.
func (t Tool) TrustedAnywhere() bool { return slices.Contains(t.Trust, AnyState) }

// TrustedStates returns the rest of Trust.
func (t Tool) TrustedStates() (states []machine.NodeState) {
	for _, name := range t.Trust {
		var state machine.NodeState
		if state.UnmarshalText([]byte(name)) == nil {
			states = append(states, state)
		}
	}
	return states
}

func (t Tool) ownerKinds() (owners []schema.GroupKind) {
	for _, owner := range t.Owners {
		group, kind, _ := strings.Cut(owner, "/")
		owners = append(owners, schema.GroupKind{Group: group, Kind: kind})
	}
	return owners
}

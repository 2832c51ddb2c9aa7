// Package catalog is all that atmostone knows of other tools. The default configuration, the presets,
// scan, the tables in docs/callers.md and a test of each entry come from tools.yaml.
package catalog

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"atmostone.io/atmostone/policy/machine"
)

// AccountPrefix and "namespace:name" make the user name of a service account.
const AccountPrefix = "system:serviceaccount:"

// Tool is one entry.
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

	DataOwners []DataOwner
	// Deploys means that it applies manifests, and deletes what leaves them.
	Deploys    bool
	Scratch    Scratch
	Finalizers []Finalizer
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

// The callers.
const (
	Person     Caller = "person"
	Automation Caller = "automation"
)

// Request names one that the tests know how to send.
type Request string

// Answer is "admitted" or "denied".
type Answer string

// AnyState in Trust also covers a node that cannot be read.
const AnyState = "Any"

// DataOwner is a custom resource whose deletion destroys claims.
type DataOwner struct {
	// Resource is the name of its CRD.
	Resource, Kind string
	// Claims selects those that go with it though they do not name it as an owner. It holds ${name}.
	Claims string
	// OnlyWith are finalizers, of which it must have one for Claims to apply.
	OnlyWith []string
}

// GroupResource names its endpoint.
func (o DataOwner) GroupResource() schema.GroupResource { return schema.ParseGroupResource(o.Resource) }

// GroupKind names it as an owner reference does.
func (o DataOwner) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: o.GroupResource().Group, Kind: o.Kind}
}

// Selector returns Claims for the object of that name.
func (o DataOwner) Selector(name string) (labels.Selector, error) {
	return labels.Parse(strings.ReplaceAll(o.Claims, "${name}", name))
}

// Scratch says how to know the claims that a tool makes for one run.
type Scratch struct {
	// Owners are their controllers, as GROUP/Kind, and Labels the keys of their labels.
	Owners, Labels []string
}

// Finalizer says who is behind one. A Name that ends in "/" or "-" is a prefix.
type Finalizer struct {
	Name, Owner, Job string
	// Drains means that its owner stops a Node's pods before it lets the Node go.
	Drains bool
}

// FinalizerNamed returns the entry for a finalizer, if there is one.
func FinalizerNamed(name string) (Finalizer, bool) {
	for _, tool := range Tools() {
		for _, known := range tool.Finalizers {
			isPrefix := strings.HasSuffix(known.Name, "/") || strings.HasSuffix(known.Name, "-")
			if name == known.Name || isPrefix && strings.HasPrefix(name, known.Name) {
				return known, true
			}
		}
	}
	return Finalizer{}, false
}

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
var text []byte

// Tools returns every entry. Callers must not change them.
var Tools = sync.OnceValue(func() (tools []Tool) {
	if err := yaml.UnmarshalStrict(text, &tools); err != nil {
		panic(err)
	}
	return tools
})

// AllScratch returns that of every tool.
var AllScratch = sync.OnceValue(func() (all Scratch) {
	for _, tool := range Tools() {
		all.Owners, all.Labels = append(all.Owners, tool.Scratch.Owners...), append(all.Labels, tool.Scratch.Labels...)
	}
	return all
})

// Deployers returns how the names of the deploy tools' accounts end. Installs differ in the namespace, and in a prefix.
var Deployers = sync.OnceValue(func() (names []string) {
	for _, tool := range Tools() {
		for _, account := range tool.Accounts {
			if _, name, _ := strings.Cut(account, ":"); tool.Deploys {
				names = append(names, name)
			}
		}
	}
	return names
})

// UserNames returns the tool's accounts and users as the API server names them.
func (t Tool) UserNames() []string {
	var names []string
	for _, account := range t.Accounts {
		names = append(names, AccountPrefix+account)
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

// OwnerKinds returns Owners.
func (t Tool) OwnerKinds() (owners []schema.GroupKind) {
	for _, owner := range t.Owners {
		group, kind, _ := strings.Cut(owner, "/")
		owners = append(owners, schema.GroupKind{Group: group, Kind: kind})
	}
	return owners
}

// OrdinaryLabels returns the labels that Deployments, Jobs and DaemonSets put on their pods, but for those
// of controllers that are among the owners. A pod with one is a member only by a marker.
func OrdinaryLabels(owners []schema.GroupKind) (keys []string) {
	for key, controller := range map[string]schema.GroupKind{
		appsv1.DefaultDeploymentUniqueLabelKey: {Group: appsv1.GroupName, Kind: "ReplicaSet"},
		"batch.kubernetes.io/job-name":         {Group: "batch", Kind: "Job"},
		"pod-template-generation":              {Group: appsv1.GroupName, Kind: "DaemonSet"},
	} {
		if !slices.Contains(owners, controller) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// MemberSelectors together select every pod that can be a member, and none of a Deployment, a Job or a
// DaemonSet that has no marker. A marker reads KEY, or KEY=VALUE.
func MemberSelectors[Marker fmt.Stringer](markers []Marker, owners []schema.GroupKind) (selectors []string) {
	var unmarked []string
	for _, marker := range markers {
		selectors = append(selectors, marker.String())
		if key, value, hasValue := strings.Cut(marker.String(), "="); hasValue {
			unmarked = append(unmarked, key+"!="+value)
		} else {
			unmarked = append(unmarked, "!"+key)
		}
	}
	for _, key := range OrdinaryLabels(owners) {
		unmarked = append(unmarked, "!"+key)
	}
	return append(selectors, strings.Join(unmarked, ","))
}

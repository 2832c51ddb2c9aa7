// Package cases is every row of the verdict tables, as objects on a real API server and a request
// against them. The tests run each row with the guard up, down, unable to read and in every
// mode, and the benchmark scores the alternatives on the same rows.
package cases

import (
	"slices"

	"atmostone.io/atmostone/policy"
)

// Case is one row.
type Case struct {
	Name string
	// Given sets the scene, which is a namespace and a node name of the case's own.
	Given []Given
	// By is the user who sends the request. The default is a person.
	By   User
	When When
	// Want is the default configuration's decision.
	Want Verdict
	// Says are parts of the denial or of the warnings. They may hold $ns and $node.
	Says []string
	// Closed is whether the request is refused while the guard is down.
	Closed bool
	// PassesUnread marks a denial that a guard which can read nothing does not give.
	PassesUnread bool
	// Trashes is whether the request puts the scene's volume into the trash.
	Trashes bool
}

// Verdict is a decision. The zero Verdict is none: the request is admitted and nothing is recorded.
type Verdict struct {
	Rule    policy.Rule
	Outcome policy.Outcome
	Reason  policy.Reason
}

// Denied reports whether the request should be refused.
func (v Verdict) Denied() bool { return v.Rule != "" && v.Outcome == policy.Deny }

// verdicts builds the verdicts of one rule.
type verdicts policy.Rule

func (r verdicts) deny(why policy.Reason) Verdict  { return Verdict{policy.Rule(r), policy.Deny, why} }
func (r verdicts) warn(why policy.Reason) Verdict  { return Verdict{policy.Rule(r), policy.Warn, why} }
func (r verdicts) admit(why policy.Reason) Verdict { return Verdict{policy.Rule(r), policy.Admit, why} }
func (r verdicts) overridden() Verdict             { return r.warn(policy.ReasonAcknowledged) }

const (
	forceDelete     = verdicts(policy.RuleForceDelete)
	finalizer       = verdicts(policy.RuleFinalizer)
	zeroGrace       = verdicts(policy.RuleZeroGrace)
	nodeRule        = verdicts(policy.RuleNode)
	volumeRule      = verdicts(policy.RuleVolume)
	fenceRule       = verdicts(policy.RuleFence)
	acknowledgement = verdicts(policy.RuleAcknowledgement)
)

// User is a user name. It may hold $node.
type User string

// The users that most cases need.
const (
	Person     User = "alice"
	Controller User = "system:serviceaccount:ops:controller"
	Kubelet    User = policy.KubeletPrefix + "$node"
)

func account(namespace, name string) User {
	return User("system:serviceaccount:" + namespace + ":" + name)
}

// All returns every case.
func All() []Case {
	return slices.Concat(
		forceDeleteCases(), evictionCases(), disguiseCases(), finalizerCases(), zeroGraceCases(), nodeCases(),
		memberClaimCases(), claimLevelCases(), cascadeCases(), volumeCases(), attachmentCases(), labelCases(), claimEndCases(), trashCases(),
		storageCases(), fenceCases(), acknowledgementCases(), callerCases())
}

func given(all ...Given) []Given  { return all }
func says(all ...string) []string { return all }

package policy

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/machine"
)

// KubeletPrefix and a node's name make the user name of that node's kubelet.
const KubeletPrefix = "system:node:"

// Caller is who stands behind a user name.
type Caller int

const (
	// Person is anyone who is not known to be automation.
	Person Caller = iota
	// Automation is a controller or a kubelet.
	Automation
)

var callerNames = []string{Person: "person", Automation: "automation"}

func (c Caller) String() string { return callerNames[c] }

func (c Caller) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

func (c *Caller) UnmarshalText(text []byte) error { return parseName(c, callerNames, text) }

// UserPattern is a user name, or a prefix followed by "*". In a list, one that starts with "!" takes
// users back out of the patterns before it.
type UserPattern string

func (p UserPattern) Matches(user string) bool {
	return disks.Patterns{string(p)}.Has(user)
}

// Caller tells a person from automation, by user name alone.
func (c Config) Caller(user string) Caller {
	if matchesAny(c.Automation, user) && !c.ActsForPeople(user) {
		return Automation
	}
	return Person
}

// ActsForPeople reports whether the user is an account behind which a person clicks.
func (c Config) ActsForPeople(user string) bool {
	return matchesAny(c.People, user)
}

func matchesAny(patterns []UserPattern, user string) bool {
	for _, pattern := range slices.Backward(patterns) {
		if name, negated := strings.CutPrefix(string(pattern), "!"); UserPattern(name).Matches(user) {
			return !negated
		}
	}
	return false
}

// NamespaceController is the user that empties a namespace.
const NamespaceController = AccountPrefix + "kube-system:namespace-controller"

// ControlPlane returns the users of Kubernetes' own controllers that finish deletes.
func ControlPlane() []string {
	const system = AccountPrefix + "kube-system:"
	return []string{
		"system:kube-controller-manager", system + "generic-garbage-collector", NamespaceController, system + "pod-garbage-collector",
		system + "pv-protection-controller", system + "pvc-protection-controller", system + "statefulset-controller",
	}
}

func isControlPlane(user string) bool { return slices.Contains(ControlPlane(), user) }

// HelmAnnotation is on each object of a Helm release.
const HelmAnnotation = "meta.helm.sh/release-name"

// isDeployTool reports whether the user is automation that deletes the claim because a manifest has gone.
// Any other knows what the claim holds.
func (c Config) isDeployTool(user string, claim *corev1.PersistentVolumeClaim) bool {
	if c.Caller(user) != Automation || isControlPlane(user) || slices.Contains(c.ClaimOperators, user) {
		return false
	}
	return len(claim.OwnerReferences) == 0 && claim.Annotations[HelmAnnotation] != "" || c.deploys(user)
}

// deploys reports whether the user has the name of a GitOps tool.
func (c Config) deploys(user string) bool {
	return slices.ContainsFunc(c.Deployers, func(account string) bool { return strings.HasSuffix(user, account) })
}

// Trust lets one user force on nodes in the stated states.
type Trust struct {
	// User is an exact name, so that no namespace's accounts are trusted wholesale.
	User       string
	NodeStates []machine.NodeState
	// AnyState also holds when the node cannot be read, and when the guard is down.
	AnyState bool
}

// Trusts reports whether the user may force on a node in this state.
func (c Config) Trusts(user string, state machine.NodeState) bool {
	return !c.ActsForPeople(user) && slices.ContainsFunc(c.Trusted, func(t Trust) bool {
		return t.User == user && (t.AnyState || slices.Contains(t.NodeStates, state))
	})
}

// AccountPrefix and "namespace:name" make the user name of a service account.
const AccountPrefix = "system:serviceaccount:"

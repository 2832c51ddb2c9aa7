package registration

import (
	"strings"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
)

// These are the policy's words, in CEL. An error in a condition refuses the request under
// failurePolicy Fail, so every optional field is read with ".?".

const (
	oldObject expr = "oldObject"
	newObject expr = "object"
	// These two are variables, which [terms.bindUser] defines.
	user     expr = "user"
	byPerson expr = "byPerson"

	terminating expr = "has(oldObject.metadata.deletionTimestamp)"
	// noFinalizerLeft is about an update.
	noFinalizerLeft expr = "size(object.metadata.?finalizers.orValue([])) == 0"
)

// specGraceZero takes a pod, or a pod template.
func specGraceZero(pod expr) expr {
	return cel("%s.?spec.?terminationGracePeriodSeconds.orValue(1) == 0", pod)
}

func annotation(object expr, key string) expr {
	return cel(`%s.?metadata.?annotations[?%s].orValue("")`, object, literal(key))
}

func acknowledged(object expr, risk policy.Risk) expr {
	return cel("%s == %s", annotation(object, risk.Key()), literal(policy.AckAccepted))
}

// setsAcknowledgement also matches an update of another annotation, which can make a stale one look new.
func setsAcknowledgement(risks ...policy.Risk) expr {
	var each []expr
	for _, risk := range risks {
		each = append(each, acknowledged(newObject, risk))
	}
	return and(or(each...), "oldObject.metadata.?annotations != object.metadata.?annotations")
}

// removesFinalizer takes "metadata", or "spec" for a namespace's own.
func removesFinalizer(section expr) expr {
	return cel("oldObject.?%[1]s.?finalizers.orValue([]).exists(f, !(f in object.?%[1]s.?finalizers.orValue([])))", section)
}

func marked(object expr, markers ...policy.Marker) expr {
	var each []expr
	for _, marker := range markers {
		label := cel("%s.metadata.?labels[?%s]", object, literal(marker.Key))
		if marker.Value == "" {
			each = append(each, cel("%s.hasValue()", label))
		} else {
			each = append(each, cel(`%s.orValue("") == %s`, label, literal(marker.Value)))
		}
	}
	return or(each...)
}

// ownerKind is GROUP/Kind of the owner o.
const ownerKind expr = `o.apiVersion.split("/")[0] + "/" + o.kind`

// controlledBy takes a test of the owner o.
func controlledBy(object, test expr) expr {
	return cel("%s.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false) && %s)", object, test)
}

// matchesAny takes names, each of which may end in "*". One that starts with "!" is an exception to those before it.
func matchesAny[Pattern ~string](name expr, patterns []Pattern) expr {
	var each []expr
	var exact []string
	for _, pattern := range patterns {
		if exception, negated := strings.CutPrefix(string(pattern), "!"); negated {
			before := or(append(each, oneOf(name, exact))...)
			each, exact = []expr{and(before, not(matchesAny(name, []string{exception})))}, nil
		} else if prefix, open := strings.CutSuffix(string(pattern), "*"); open {
			each = append(each, cel("%s.startsWith(%s)", name, literal(prefix)))
		} else {
			exact = append(exact, string(pattern))
		}
	}
	return or(append(each, oneOf(name, exact))...)
}

// terms are the words that depend on the configuration.
type terms struct{ policy.Config }

// bindUser defines [user] and [byPerson] for a condition that mentions them.
func (t terms) bindUser(condition expr) expr {
	if strings.Contains(string(condition), string(byPerson)) {
		condition = let(byPerson, or(not(matchesAny(user, t.Automation)), matchesAny(user, t.People)), condition)
	}
	if strings.Contains(string(condition), string(user)) {
		condition = let(user, `request.userInfo.?username.orValue("")`, condition)
	}
	return condition
}

// trustedInAnyState returns the users who may force without anyone knowing the node's state.
func (t terms) trustedInAnyState() (users []string) {
	for _, trust := range t.Trusted {
		if t.Trusts(trust.User, machine.Unreadable) {
			users = append(users, trust.User)
		}
	}
	return users
}

// guarded stands in for a namespaceSelector, which would make an object whose Namespace is gone
// impossible to delete.
func (t terms) guarded(namespace expr) expr {
	return not(oneOf(namespace, t.ExemptNamespaces))
}

func (t terms) inGuardedNamespace() expr {
	return t.guarded(`(has(request.namespace) ? request.namespace : "")`)
}

// enforced is false for a rule whose denials the whole install lets through, and so must not fail closed.
func (t terms) enforced(rule policy.Rule) expr {
	return onlyIf(t.ModeOf(rule) == policy.Enforce)
}

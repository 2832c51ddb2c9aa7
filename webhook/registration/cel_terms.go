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
	user      expr = "request.userInfo.username"

	isDelete expr = `request.operation == "DELETE"`
	isCreate expr = `request.operation == "CREATE"`
	isUpdate expr = `request.operation == "UPDATE"`

	ownKubelet      expr = user + ` == "` + policy.KubeletPrefix + `" + oldObject.spec.?nodeName.orValue("")`
	storedGraceZero expr = "oldObject.metadata.?deletionGracePeriodSeconds.orValue(1) == 0"
	terminating     expr = "has(oldObject.metadata.deletionTimestamp)"
)

var mayBeRunning = and(not(finished(oldObject)), `oldObject.spec.?nodeName.orValue("") != ""`)

func finished(pod expr) expr {
	return cel(`%s.?status.?phase.orValue("") in ["Succeeded", "Failed"]`, pod)
}

// specGraceZero takes a pod, or a pod template.
func specGraceZero(pod expr) expr {
	return cel("%s.?spec.?terminationGracePeriodSeconds.orValue(1) == 0", pod)
}

func annotation(object expr, key string) expr {
	return cel(`%s.?metadata.?annotations[?%s].orValue("")`, object, literal(key))
}

func acknowledged(object expr, key string) expr {
	return cel("%s == %s", annotation(object, key), literal(policy.AckAccepted))
}

func annotationChanged(key string) expr {
	return or(isCreate, cel("%s != %s", annotation(oldObject, key), annotation(newObject, key)))
}

// setsAcknowledgement also matches a change to another annotation, which can make a stale one look new.
func setsAcknowledgement(key string) expr {
	return and(acknowledged(newObject, key), or(isCreate, "oldObject.metadata.?annotations.orValue({}) != object.metadata.annotations"))
}

// deletes matches the first delete of an object.
var deletes = and(isDelete, not(terminating))

// updates matches a person's update for which byHand holds, and anyone's that sets an acknowledgement.
// A status subresource can change finalizers and annotations too.
func (t terms) updates(byHand expr, acks ...string) expr {
	each := []expr{and(t.person(), byHand)}
	for _, ack := range acks {
		each = append(each, setsAcknowledgement(ack))
	}
	return and(isUpdate, or(each...))
}

func onlyIf(setting bool) expr {
	if setting {
		return always
	}
	return never
}

// removesFinalizer takes "metadata", or "spec" for a namespace's own.
func removesFinalizer(section expr) expr {
	return cel("oldObject.?%[1]s.?finalizers.orValue([]).exists(f, !(f in object.?%[1]s.?finalizers.orValue([])))", section)
}

func marked(pod expr, marker policy.Marker) expr {
	label := cel("%s.metadata.?labels[?%s]", pod, literal(marker.Key))
	if marker.Value == "" {
		return cel("%s.hasValue()", label)
	}
	return cel(`%s.orValue("") == %s`, label, literal(marker.Value))
}

// terms are the words that depend on the configuration.
type terms struct{ policy.Config }

func (t terms) owned(pod expr) expr {
	var kinds []string
	for _, owner := range t.Owners {
		kinds = append(kinds, owner.Group+"/"+owner.Kind)
	}
	return controlledBy(pod, oneOf(ownerKind, kinds))
}

// ownerKind is GROUP/Kind of the owner o.
const ownerKind expr = `(o.apiVersion.split("/")[0] + "/" + o.kind)`

// controlledBy takes a test of the owner o.
func controlledBy(object, test expr) expr {
	return cel("%s.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false) && %s)", object, test)
}

func markedByAny(pod expr, markers []policy.Marker) expr {
	var each []expr
	for _, marker := range markers {
		each = append(each, marked(pod, marker))
	}
	return or(each...)
}

func (t terms) losesMark() expr {
	each := []expr{and(t.owned(oldObject), not(t.owned(newObject)))}
	for _, marker := range t.Markers {
		each = append(each, and(marked(oldObject, marker), not(marked(newObject, marker))))
	}
	return or(each...)
}

func (t terms) person() expr {
	return or(not(userMatches(t.Automation)), userMatches(t.People))
}

func userMatches(patterns []policy.UserPattern) expr {
	var each []expr
	var exact []string
	for _, pattern := range patterns {
		if name, negated := strings.CutPrefix(string(pattern), "!"); negated {
			so, except := or(append(each, oneOf(user, exact))...), userMatches([]policy.UserPattern{policy.UserPattern(name)})
			each, exact = []expr{and(so, not(except))}, nil
		} else if prefix, ok := pattern.Prefix(); ok {
			each = append(each, cel("%s.startsWith(%s)", user, literal(prefix)))
		} else {
			exact = append(exact, name)
		}
	}
	return or(append(each, oneOf(user, exact))...)
}

// trustedInAnyState matches the users who may force without anyone knowing the node's state.
func (t terms) trustedInAnyState() expr {
	var users []string
	for _, trust := range t.Trusted {
		if t.Trusts(trust.User, machine.Unreadable) {
			users = append(users, trust.User)
		}
	}
	return oneOf(user, users)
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

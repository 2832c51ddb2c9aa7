package registration

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

var (
	protect = policy.Marker{Key: disks.ProtectLabel, Value: "true"}
	dispose = policy.Marker{Key: disks.ProtectLabel, Value: "false"}
)

// mayMatter matches a claim that has a volume, and that does not itself show that it is disposable.
func (t terms) mayMatter(claim expr) expr {
	scratch := t.Disks.Scratch
	const byPod expr = `o.apiVersion == "v1" && o.kind == "Pod"`
	each := []expr{controlledBy(claim, or(and(byPod, cel(`!%s.metadata.name.endsWith("-" + o.name)`, claim)), oneOf(ownerKind, scratch.Owners)))}
	for _, key := range scratch.Labels {
		each = append(each, marked(claim, policy.Marker{Key: key}))
	}
	return and(cel(`%s.?spec.?volumeName.orValue("") != ""`, claim), or(marked(claim, protect), not(or(marked(claim, dispose), or(each...)))))
}

// deploysFromGit matches the accounts of the catalog's deploy tools.
func (t terms) deploysFromGit() expr {
	var each []expr
	for _, account := range t.Deployers {
		each = append(each, cel("%s.endsWith(%s)", user, literal(account)))
	}
	return or(each...)
}

func (t terms) deployTool() expr {
	ofHelm := and("size(oldObject.metadata.?ownerReferences.orValue([])) == 0", cel(`%s != ""`, annotation(oldObject, policy.HelmAnnotation)))
	return and(or(ofHelm, t.deploysFromGit()), not(oneOf(user, append(policy.ControlPlane(), t.ClaimOperators...))))
}

func listed(name expr, names disks.Patterns) expr {
	var each []expr
	for _, pattern := range names {
		if prefix, open := strings.CutSuffix(pattern, "*"); open {
			each = append(each, cel("%s.startsWith(%s)", name, literal(prefix)))
		} else {
			each = append(each, cel("%s == %s", name, literal(pattern)))
		}
	}
	return or(each...)
}

// claimTraffic cannot see the label or the acknowledgement of a claim's namespace, but through a selector.
// That label comes before the lists of disposable disks, so only the guard can apply those.
func (t terms) claimTraffic() (all []traffic) {
	const (
		unheld  expr = `oldObject.metadata.?finalizers.orValue([]).all(f, f in ["orphan", "foregroundDeletion"])`
		emptied expr = "size(object.metadata.?finalizers.orValue([])) == 0"
	)
	keeps := onlyIf(t.Retention().On())
	lastDelete, lastUpdate := and(keeps, isDelete, unheld), and(keeps, isUpdate, terminating, emptied, t.mayMatter(newObject))
	if keeps == always {
		all = append(all, traffic{
			name: "trash", rules: onChange.of(kinds.Claim, "status"),
			judged: or(lastUpdate, and(lastDelete, t.mayMatter(oldObject))),
			closed: and(t.enforced(policy.RuleVolume), t.inGuardedNamespace()),
		})
	}

	closedIf := func(protected expr) expr {
		return and(t.enforced(policy.RuleVolume), not(acknowledged(oldObject, policy.DataLoss.Key())),
			or(and(protected, or(t.person(), t.deployTool())), and(onlyIf(t.FailClosed.ClaimDelete), t.person())))
	}
	writes := and(or(changesLabel, t.updates(removesFinalizer("metadata"), policy.DataLoss.Key())), not(lastUpdate), t.inGuardedNamespace())
	others := traffic{
		name:   "other-claim-delete",
		rules:  onDelete.of(kinds.Claim),
		judged: and(deletes, t.mayMatter(oldObject), not(lastDelete), t.inGuardedNamespace()),
		closed: closedIf(marked(oldObject, protect)),
	}
	if !t.FailClosed.ProtectedClaimDelete {
		return append(all, traffic{
			name: "claim", rules: onAny.of(kinds.Claim, "status"), judged: or(others.judged, writes),
			closed: and(isDelete, others.closed), within: others.judged, closedRules: others.rules,
		})
	}
	protected := others
	protected.name, protected.namespaces, protected.closed = "protected-claim-delete", selectMarker(protect), closedIf(always)
	others.namespaces.MatchExpressions = []metav1.LabelSelectorRequirement{without(protect)}
	others.closed = closedIf(or(marked(oldObject, protect), listed("request.namespace", t.Disks.ProtectedNamespaces)))
	return append(all, traffic{name: "claim", rules: onWrite.of(kinds.Claim, "status"), judged: writes}, others, protected)
}

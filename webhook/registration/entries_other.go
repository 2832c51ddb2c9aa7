package registration

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
)

// otherTraffic all fails open.
func (t terms) otherTraffic() []traffic {
	templateAcknowledged := func(set expr) expr { return acknowledged(set+".?spec.?template", policy.AckAtMostOne) }
	outOfService := func(node expr) expr {
		return cel("%s.?spec.?taints.orValue([]).exists(t, t.key == %s)", node, literal(corev1.TaintNodeOutOfService))
	}
	deletes := and(isDelete, not(terminating))
	// A status subresource can change finalizers and annotations too.
	updates := func(ack string, byHand expr) expr {
		return and(isUpdate, or(and(t.person(), byHand), setsAcknowledgement(ack)))
	}
	removes := removesFinalizer("metadata")
	volumeChanges := or(and(deletes, t.person()), updates(policy.AckDataLoss, removes))

	return []traffic{{
		name:  "statefulset",
		rules: slices.Concat(onWrite.of("apps", "statefulsets"), onWrite.of(policy.KruiseGroup, "statefulsets")),
		judged: and(t.inGuardedNamespace(), or(
			specGraceZero("object.?spec.?template"),
			and(templateAcknowledged(newObject), or(isCreate, not(templateAcknowledged(oldObject)))),
			setsAcknowledgement(policy.AckAtMostOne))),
	}, {
		name:  "node",
		rules: onChange.of("", "nodes", "nodes/status"),
		judged: or(deletes, updates(policy.AckAtMostOne, removes),
			and(isUpdate, outOfService(newObject), not(outOfService(oldObject)))),
	}, {
		name:  "namespace",
		rules: onChange.of("", "namespaces", "namespaces/status", "namespaces/finalize"),
		judged: and(t.guarded("oldObject.metadata.name"),
			or(and(deletes, t.person()), updates(policy.AckAtMostOne, or(removes, removesFinalizer("spec"))))),
	}, {
		name:   "claim",
		rules:  onChange.of("", "persistentvolumeclaims", "persistentvolumeclaims/status"),
		judged: and(volumeChanges, t.inGuardedNamespace()),
	}, {
		name:   "volume",
		rules:  onChange.of("", "persistentvolumes", "persistentvolumes/status"),
		judged: and(volumeChanges, t.guarded(`oldObject.?spec.?claimRef[?"namespace"].orValue("")`)),
	}, {
		name:  "fence",
		rules: onWrite.of(policy.PostgresGroup, "clusters"),
		judged: and(cel(`%s != ""`, annotation(newObject, policy.FenceAnnotation)),
			annotationChanged(policy.FenceAnnotation), t.inGuardedNamespace()),
	}, {
		name:     "canary",
		rules:    onWrite.of("", "configmaps"),
		selector: metav1.LabelSelector{MatchLabels: map[string]string{CanaryLabel: "true"}},
		judged:   "request.?dryRun.orValue(false)",
	}}
}

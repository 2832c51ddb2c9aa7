// Package registration builds the ValidatingWebhookConfiguration, and keeps it applied.
//
// CEL match conditions sort requests three ways. What no rule judges is never sent. A bare force, which
// is an accident whatever the state of the node, fails closed, and so does the last step of a claim's delete, for
// which no caller waits. Nearly everything else fails open. So an outage of the guard fails nothing routine.
package registration

import (
	"cmp"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

const (
	// Name is the name of the ValidatingWebhookConfiguration.
	Name = "atmostone"
	// nameSuffix ends the name of each webhook.
	nameSuffix = ".atmostone.io"
	// TimeoutSeconds is how long the API server waits for an answer.
	TimeoutSeconds = 5

	// CanaryLabel with the value "true" marks a ConfigMap whose dry runs the guard always refuses.
	CanaryLabel = "atmostone.io/canary"
	// CanaryRefusal is that refusal. Seeing it proves that the API server reaches the guard.
	CanaryRefusal = "This dry run is atmostone's canary, and it reached the guard."
)

// traffic is a kind of request, and which part of it the guard wants to see.
type traffic struct {
	name     string
	rules    []registrationv1.RuleWithOperations
	selector metav1.LabelSelector
	// namespaces is empty unless a setting asks for it: with any, an object whose Namespace is gone cannot be deleted.
	namespaces metav1.LabelSelector
	// judged matches what a rule may judge.
	judged expr
	// closed narrows judged to what is refused while the guard is down. Empty means nothing.
	closed expr
	// within stands in for judged in the entry that fails closed, where closed implies the rest of it.
	within expr
	// closedRules replace rules in the entry that fails closed. Gardener takes one on writes for a fault.
	closedRules []registrationv1.RuleWithOperations
}

// Entries returns the webhooks for a configuration. No request matches two of them. Every field that
// the API server would default is set, so they compare equal with what it stores.
func Entries(config policy.Config, client registrationv1.WebhookClientConfig) []registrationv1.ValidatingWebhook {
	t := terms{config}
	var entries []registrationv1.ValidatingWebhook
	for _, traffic := range slices.Concat(t.podTraffic(), t.otherTraffic(), t.diskTraffic()) {
		if traffic.closed == "" {
			traffic.closed = never
		}
		if traffic.closed != never {
			entry := traffic.entry(client, nameSuffix, registrationv1.Fail, and(cmp.Or(traffic.within, traffic.judged), traffic.closed))
			if traffic.closedRules != nil {
				entry.Rules = traffic.closedRules
			}
			entries = append(entries, entry)
		}
		entries = append(entries, traffic.entry(client, ".open"+nameSuffix, registrationv1.Ignore, and(traffic.judged, not(traffic.closed))))
	}
	return entries
}

func (t traffic) entry(
	client registrationv1.WebhookClientConfig, suffix string, onFailure registrationv1.FailurePolicyType, condition expr,
) registrationv1.ValidatingWebhook {
	client = *client.DeepCopy()
	if client.Service != nil && client.Service.Port == nil {
		client.Service.Port = ptr.To[int32](443)
	}
	return registrationv1.ValidatingWebhook{
		Name:              t.name + suffix,
		ClientConfig:      client,
		Rules:             t.rules,
		FailurePolicy:     &onFailure,
		MatchPolicy:       ptr.To(registrationv1.Equivalent),
		NamespaceSelector: &t.namespaces,
		ObjectSelector:    &t.selector,
		// One condition, because the API server evaluates all of several even after one is false.
		MatchConditions:         []registrationv1.MatchCondition{{Name: "guarded", Expression: string(condition)}},
		SideEffects:             ptr.To(registrationv1.SideEffectClassNoneOnDryRun),
		TimeoutSeconds:          ptr.To[int32](TimeoutSeconds),
		AdmissionReviewVersions: []string{"v1"},
	}
}

type operations []registrationv1.OperationType

var (
	onCreate = operations{registrationv1.Create}
	onUpdate = operations{registrationv1.Update}
	onDelete = operations{registrationv1.Delete}
	onWrite  = operations{registrationv1.Create, registrationv1.Update}
	onAny    = operations{registrationv1.Create, registrationv1.Update, registrationv1.Delete}
	onChange = operations{registrationv1.Update, registrationv1.Delete}
)

// of matches the resources in every version, so that an operator's new API needs no new release.
func (o operations) of(kind *kinds.Kind, subresources ...string) []registrationv1.RuleWithOperations {
	resources := []string{kind.Plural}
	for _, subresource := range subresources {
		resources = append(resources, kind.Plural+"/"+subresource)
	}
	return o.on(kind.Resource().Group, resources...)
}

func (o operations) on(group string, resources ...string) []registrationv1.RuleWithOperations {
	return []registrationv1.RuleWithOperations{{
		Operations: o,
		Rule: registrationv1.Rule{
			APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: resources,
			Scope: ptr.To(registrationv1.AllScopes),
		},
	}}
}

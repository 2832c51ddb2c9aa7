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

	"atmostone.io/atmostone/policy"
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

// webhookSpec describes a pair of webhooks: NAME.atmostone.io, which fails closed, and NAME.open.atmostone.io, which fails open.
type webhookSpec struct {
	name    string
	objects metav1.LabelSelector
	// namespaces is empty unless a setting asks for it: with any, an object whose Namespace is gone cannot be deleted.
	namespaces metav1.LabelSelector
	// matches must not overlap.
	matches []match
	// only must hold as well as a match. It comes first, so that no costly match can fail on an object that is not guarded.
	only expr
}

// match shares one kind of request out between a pair of webhooks, so that no request is sent to both.
type match struct {
	on requests
	// only must hold for a request to be sent at all.
	only expr
	// closed is what is refused while the guard is down. Empty means nothing.
	closed expr
	// open is what else is sent. It need only keep routine traffic away. Empty means everything.
	open expr
}

// Entries returns the webhooks for a configuration. No request matches two of them. Every field that
// the API server would default is set, so they compare equal with what it stores.
func Entries(config policy.Config, client registrationv1.WebhookClientConfig) []registrationv1.ValidatingWebhook {
	t := terms{config}
	var entries []registrationv1.ValidatingWebhook
	for _, spec := range slices.Concat(t.podWebhooks(), t.diskWebhooks(), t.otherWebhooks()) {
		for _, onFailure := range []registrationv1.FailurePolicyType{registrationv1.Fail, registrationv1.Ignore} {
			if rules, condition := spec.sends(onFailure); condition != never {
				entries = append(entries, spec.webhook(client, onFailure, rules, t.define(condition)))
			}
		}
	}
	return entries
}

// sends returns what goes to one of the pair. Its rules name no more than it needs, since each request that they name costs a
// conversion, and Gardener takes a webhook that fails closed on writes for a fault.
func (s webhookSpec) sends(onFailure registrationv1.FailurePolicyType) ([]registrationv1.RuleWithOperations, expr) {
	var sent []requests
	var each []expr
	for _, m := range s.matches {
		share := cmp.Or(m.closed, never)
		if onFailure == registrationv1.Ignore {
			share = and(m.open, not(share))
		}
		if condition := and(m.on.among(s.matches), m.only, share); condition != never {
			sent, each = append(sent, m.on), append(each, condition)
		}
	}
	return rulesFor(sent), and(s.only, or(each...))
}

func (s webhookSpec) webhook(
	client registrationv1.WebhookClientConfig, onFailure registrationv1.FailurePolicyType,
	rules []registrationv1.RuleWithOperations, condition expr,
) registrationv1.ValidatingWebhook {
	client = *client.DeepCopy()
	if client.Service != nil && client.Service.Port == nil {
		client.Service.Port = new(int32(443))
	}
	if onFailure == registrationv1.Ignore {
		s.name += ".open"
	}
	return registrationv1.ValidatingWebhook{
		Name:                    s.name + nameSuffix,
		ClientConfig:            client,
		Rules:                   rules,
		FailurePolicy:           &onFailure,
		MatchPolicy:             new(registrationv1.Equivalent),
		NamespaceSelector:       &s.namespaces,
		ObjectSelector:          &s.objects,
		MatchConditions:         matchConditions(condition),
		SideEffects:             new(registrationv1.SideEffectClassNoneOnDryRun),
		TimeoutSeconds:          new(int32(TimeoutSeconds)),
		AdmissionReviewVersions: []string{"v1"},
	}
}

// matchConditions returns one, because the API server evaluates all of several even after one is false.
// Its name must not change: an apply would leave the old condition in place wherever kubectl once wrote it.
func matchConditions(condition expr) []registrationv1.MatchCondition {
	return []registrationv1.MatchCondition{{Name: "guarded", Expression: string(condition)}}
}

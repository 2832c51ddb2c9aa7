package registration

import (
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Diff says how the registered entries differ from the wanted ones, in one
// sentence for each entry that does. It overlooks their order, the caBundle,
// and the namespaceSelector that AKS adds.
func Diff(want, registered []registrationv1.ValidatingWebhook) []string {
	var differences []string
	for _, w := range want {
		i := slices.IndexFunc(registered, hasName(w.Name))
		if i < 0 {
			differences = append(differences, fmt.Sprintf("webhook %s is missing", w.Name))
		} else if fields := differingFields(w, registered[i]); len(fields) > 0 {
			differences = append(differences, fmt.Sprintf("webhook %s differs in %s", w.Name, strings.Join(fields, ", ")))
		}
	}
	for _, r := range registered {
		if !slices.ContainsFunc(want, hasName(r.Name)) {
			differences = append(differences, fmt.Sprintf("webhook %s is not expected", r.Name))
		}
	}
	return differences
}

func hasName(name string) func(registrationv1.ValidatingWebhook) bool {
	return func(entry registrationv1.ValidatingWebhook) bool { return entry.Name == name }
}

func differingFields(a, b registrationv1.ValidatingWebhook) []string {
	a.ClientConfig.CABundle, b.ClientConfig.CABundle = nil, nil
	equal := equality.Semantic.DeepEqual
	var fields []string
	for _, field := range []struct {
		name string
		same bool
	}{
		{"admissionReviewVersions", equal(a.AdmissionReviewVersions, b.AdmissionReviewVersions)},
		{"clientConfig", equal(a.ClientConfig, b.ClientConfig)},
		{"failurePolicy", equal(a.FailurePolicy, b.FailurePolicy)},
		{"matchConditions", equal(a.MatchConditions, b.MatchConditions)},
		{"matchPolicy", equal(a.MatchPolicy, b.MatchPolicy)},
		{"namespaceSelector", equal(withoutAKS(a.NamespaceSelector), withoutAKS(b.NamespaceSelector))},
		{"objectSelector", equal(a.ObjectSelector, b.ObjectSelector)},
		{"rules", equal(a.Rules, b.Rules)},
		{"sideEffects", equal(a.SideEffects, b.SideEffects)},
		{"timeoutSeconds", equal(a.TimeoutSeconds, b.TimeoutSeconds)},
	} {
		if !field.same {
			fields = append(fields, field.name)
		}
	}
	return fields
}

// withoutAKS drops the expressions by which AKS keeps webhooks out of its own
// namespaces.
func withoutAKS(selector *metav1.LabelSelector) metav1.LabelSelector {
	if selector == nil {
		return metav1.LabelSelector{}
	}
	rest := *selector.DeepCopy()
	rest.MatchExpressions = slices.DeleteFunc(rest.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool {
		excludes := e.Operator == metav1.LabelSelectorOpNotIn || e.Operator == metav1.LabelSelectorOpDoesNotExist
		return excludes && (e.Key == "control-plane" || e.Key == "kubernetes.azure.com/managedby")
	})
	return rest
}

package registration

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestDiffNamesWhatDiffers(t *testing.T) {
	type entry = registrationv1.ValidatingWebhook
	selector := func(key string, operator metav1.LabelSelectorOperator) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: []string{"true"}}}}
	}
	a, b := entry{Name: "a", NamespaceSelector: &metav1.LabelSelector{}}, entry{Name: "b"}
	for name, c := range map[string]struct {
		registered []entry
		want       []string
	}{
		"another order":     {[]entry{b, a}, nil},
		"a caBundle":        {[]entry{a, {Name: "b", ClientConfig: registrationv1.WebhookClientConfig{CABundle: []byte("x")}}}, nil},
		"AKS's selector":    {[]entry{{Name: "a", NamespaceSelector: selector("control-plane", metav1.LabelSelectorOpNotIn)}, b}, nil},
		"AKS's key, to opt": {[]entry{{Name: "a", NamespaceSelector: selector("control-plane", metav1.LabelSelectorOpIn)}, b}, []string{"webhook a differs in namespaceSelector"}},
		"another selector":  {[]entry{{Name: "a", NamespaceSelector: selector("team", metav1.LabelSelectorOpNotIn)}, b}, []string{"webhook a differs in namespaceSelector"}},
		"a renamed entry":   {[]entry{a, {Name: "c"}}, []string{"webhook b is missing", "webhook c is not expected"}},
		"two fields": {
			[]entry{a, {Name: "b", FailurePolicy: new(registrationv1.Ignore), TimeoutSeconds: new(int32(1))}},
			[]string{"webhook b differs in failurePolicy, timeoutSeconds"},
		},
	} {
		if diff := cmp.Diff(c.want, Diff([]entry{a, b}, c.registered)); diff != "" {
			t.Errorf("%s: (-want +got)\n%s", name, diff)
		}
	}
}

func TestDiffKnowsEveryFieldOfAnEntry(t *testing.T) {
	const compared = 11 // the name, and those of differingFields
	if n := reflect.TypeFor[registrationv1.ValidatingWebhook]().NumField(); n != compared {
		t.Errorf("an entry has %d fields and Diff compares %d: add the new ones to differingFields", n, compared)
	}
}

package policy_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/webhook"
)

// served decides as the server would: on the request as the review decoder leaves it, and on slimmed lists.
func (w world) served(t *testing.T, config policy.Config, request policy.Request) *policy.Decision {
	t.Helper()
	subject := request.Object
	if subject == nil {
		subject = request.Old
	}
	kind, ref := kinds.Of(subject), kinds.RefTo(subject)
	if kind == nil {
		t.Fatalf("%T is not in the table of kinds", subject)
	}
	wire := &admissionv1.AdmissionRequest{
		UID: "review", Kind: metav1.GroupVersionKind(kind.Resource().GroupVersion().WithKind(kind.Name)),
		Namespace: subject.GetNamespace(), Name: subject.GetName(), Operation: request.Operation,
	}
	if kind == kinds.DataOwner {
		wire.Kind = metav1.GroupVersionKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	}
	options := &metav1.DeleteOptions{GracePeriodSeconds: request.Grace}
	if request.Propagation != "" {
		options.PropagationPolicy = &request.Propagation
	}
	if eviction, ok := request.Object.(*policyv1.Eviction); ok {
		wire.SubResource, request.Object = "eviction", &policyv1.Eviction{ObjectMeta: eviction.ObjectMeta, DeleteOptions: options}
	}
	wire.UserInfo.Username = request.User
	wire.Object.Raw, wire.OldObject.Raw, wire.Options.Raw = marshal(t, request.Object), marshal(t, request.Old), marshal(t, options)
	decoded, err := webhook.Decode(marshal(t, admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Request: wire,
	}))
	if err != nil {
		t.Fatal(err)
	}
	w.slimLists = true
	return w.decide(config, decoded.Request)
}

func marshal(t *testing.T, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// decideTwice fails if a rule reads a field that the table of kinds does not keep.
func (w world) decideTwice(t *testing.T, config policy.Config, request policy.Request) *policy.Decision {
	t.Helper()
	whole := w.decide(config, request)
	if diff := cmp.Diff(string(marshal(t, whole)), string(marshal(t, w.served(t, config, request)))); diff != "" {
		t.Fatalf("the server would decide otherwise: add the field to policy/kinds/table.go (-whole objects +served):\n%s", diff)
	}
	return whole
}

func TestTheServerDecidesAsWithWholeObjects(t *testing.T) {
	forAll(t, func(_ dice, w world, request policy.Request, _ *policy.Decision) bool {
		w.decideTwice(t, defaults(), request)
		return true
	})
}

func TestAnUnknownOutcomeNamesTheKnownOnes(t *testing.T) {
	if err := json.Unmarshal([]byte(`{"outcome":"maybe"}`), new(policy.Decision)); err == nil || !strings.Contains(err.Error(), "deny, would_deny, warn, admit") {
		t.Errorf("an unknown outcome gave %v", err)
	}
}

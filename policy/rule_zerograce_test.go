package policy_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"atmostone.io/atmostone/policy"
)

func ackInTemplate(s *appsv1.StatefulSet) {
	s.Spec.Template.Annotations = map[string]string{policy.TwoWriters.Key(): "true"}
}

func TestZeroGrace(t *testing.T) {
	checkRows(t, defaults(), []row{
		{"a new set", with(), create(set(templateZero)), "deny zero_grace_set"},
		{"the same, acknowledged in its manifest", with(), create(justAcked(set(templateZero))), "warn zero_grace_set as acknowledged"},
		{"a set gets it", with(), update(set(), set(templateZero)), "deny zero_grace_set or warn"},
		{"the same, from a controller", with(), by(controller, update(set(), set(templateZero))), "deny zero_grace_set or warn"},
		{"a set keeps it", with(), update(set(templateZero), set(templateZero)), "warn zero_grace_kept"},
		{"a set loses it", with(), update(set(templateZero), set()), "nothing"},
		{"an acknowledgement in the template", with(), create(set(ackInTemplate)), "deny ack_in_template"},
		{"the same, acknowledged", with(), update(justAcked(set()), justAcked(set(ackInTemplate))), "deny ack_in_template"},
		{"a person's pod", with(), create(pod(specZero)), "deny zero_grace_pod"},
		{"the same, acknowledged in its manifest", with(), create(justAcked(pod(specZero))), "warn zero_grace_pod as acknowledged"},
		{"a controller's pod", with(), by(controller, create(pod(specZero))), "warn zero_grace_pod"},
	})
}

func TestDenyAutomatedZeroGrace(t *testing.T) {
	strict, request := defaults(), by(controller, create(justAcked(pod(specZero))))
	strict.DenyAutomatedZeroGrace = true
	checkRows(t, strict, []row{
		{"a controller cannot acknowledge the pod that it creates", with(set()), request, "deny zero_grace_pod"},
		{"its set is acknowledged", with(justAcked(set())), request, "warn zero_grace_pod as acknowledged"},
	})
}

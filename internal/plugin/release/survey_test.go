package release

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
)

func TestTheWitnessRefusesButNeverTrapsOrLoosens(t *testing.T) {
	witnessed := func(reading machine.Reading) machine.Machine {
		return machine.Of(&corev1.Node{}).With(machine.Observation{Source: machine.Witness, Reading: reading})
	}
	answers, silent := witnessed(machine.Up), witnessed(machine.Silent)
	acknowledged := policy.Acknowledgement{State: policy.AckValid}
	for name, test := range map[string]struct {
		survey  survey
		refused bool
	}{
		"an answer":                  {survey{node: answers}, true},
		"an answer, acknowledged":    {survey{node: answers, ack: acknowledged}, false},
		"an answer, ack has expired": {survey{node: answers, ack: policy.Acknowledgement{State: policy.AckExpired}}, true},
		"silence":                    {survey{node: silent}, false},
		"silence, and a fresh Lease": {survey{node: silent.With(machine.Observation{Source: machine.Lease, Reading: machine.Up})}, true},
	} {
		if got := test.survey.refused(); got != test.refused {
			t.Errorf("%s: refused = %v, want %v", name, got, test.refused)
		}
	}
}

func TestTheRecordOfAnEarlierTaintIsNotFollowed(t *testing.T) {
	taint := machine.OutOfService()
	taint.TimeAdded = new(metav1.Date(2030, time.May, 1, 3, 0, 0, 0, time.UTC))
	for record, want := range map[string][]string{
		"2030-05-01T03:00:00Z db/pg-1 db/pg-0": {"db/pg-0", "db/pg-1"},
		"2029-01-01T00:00:00Z db/pg-1 db/pg-0": nil,
	} {
		node := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{policy.ReleasedKey: record}},
			Spec:       corev1.NodeSpec{Taints: []corev1.Taint{taint}},
		}
		var got []string
		for _, m := range (survey{node: machine.Machine{Node: node}}).toFollow() {
			got = append(got, m.ref.String())
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got)\n%s", record, diff)
		}
	}
}

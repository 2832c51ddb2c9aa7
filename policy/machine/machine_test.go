package machine

import (
	"strings"
	"testing"
)

// seen reads "source=reading ...".
func seen(text string) (all []Observation) {
	for word := range strings.FieldsSeq(text) {
		source, reading, _ := strings.Cut(word, "=")
		all = append(all, Observation{Source: Source(source), Reading: Reading(reading)})
	}
	return all
}

func TestObservationsCombine(t *testing.T) {
	for _, tc := range []struct {
		observations string
		state        NodeState
		life         Life
	}{
		{"condition=missing", Gone, NoSign},
		{"condition=unknown", Unreadable, MaybeUp},
		{"condition=up", Ready, SeenUp},
		{"condition=up lease=up out-of-service-taint=off", Ready, SeenUp},
		{"condition=up lease=unknown", Unreadable, MaybeUp},
		{"condition=up lease=silent out-of-service-taint=off", Unreachable, NoSign},
		{"condition=troubled lease=up", NotReady, SeenUp},
		{"condition=silent lease=unknown", Unreachable, MaybeUp},
		{"condition=silent lease=silent witness=silent", Unreachable, NoSign},
		{"condition=silent lease=silent witness=up", Unreachable, SeenUp},
		{"condition=silent shutdown-taint=off", Fenced, NoSign},
		{"condition=troubled shutdown-taint=off lease=up", NotReady, SeenUp},
		{"condition=silent shutdown-taint=off witness=up", Unreachable, SeenUp},
		{"condition=silent shutdown-taint=off lease=unknown", Unreadable, MaybeUp},
		{"condition=silent lease=silent witness=silent power=up", Unreachable, SeenUp},
		{"condition=silent shutdown-taint=off power=up", Unreachable, SeenUp},
		{"condition=silent power=off", Unreachable, NoSign},
		{"condition=silent power=unknown", Unreachable, NoSign},
		{"condition=silent witness=up power=off", Unreachable, SeenUp},
		{"condition=silent lease=ahead", Unreachable, NoSign},
		{"condition=up lease=ahead", Ready, SeenUp},
		{"condition=silent out-of-service-taint=off witness=up", Fenced, SeenUp},
	} {
		if m := (Machine{}).With(seen(tc.observations)...); m.State != tc.state || m.Life != tc.life {
			t.Errorf("%s: got %s and life %d, want %s and %d", tc.observations, m.State, m.Life, tc.state, tc.life)
		}
	}
}

package machine

import (
	"slices"
	"strings"
	"testing"
	"time"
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

// Plugins and guards of different releases meet, so the form is fixed.
func TestTheFormOfAToken(t *testing.T) {
	const token = "atmostone.io/observed=witness,up,2030-01-02T03:00:00Z"
	want := Observation{Witness, Up, time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC)}
	if got := Tokens([]Observation{want}); !slices.Equal(got, []string{token}) {
		t.Errorf("wrote %q", got)
	}
	for _, text := range []string{token, token + ",a later field"} {
		if got, ok := ParseToken(text); !ok || got != want {
			t.Errorf("read %+v from %s", got, text)
		}
	}
	if got, ok := ParseToken("atmostone: a,b," + token); ok {
		t.Errorf("read %+v from a sentence", got)
	}
}

package bench

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestOptionsChooseMeasuresAndTheirRounds(t *testing.T) {
	for rounds, want := range map[int]map[string]int{0: {"zone": 2, "lives": 5}, 3: {"zone": 3, "lives": 3}} {
		chosen, err := Options{Measures: "zone,lives", Rounds: rounds, Percent: 100}.choose()
		testutil.Must(t, err)
		got := map[string]int{}
		for _, m := range chosen {
			got[m.name] = m.rounds
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("-rounds %d (-want +got):\n%s", rounds, diff)
		}
	}
}

func TestBadOptionsNameTheCause(t *testing.T) {
	for want, o := range map[string]Options{
		`unknown measure "zones": the choices are lives,`: {Measures: "lives,zones", Percent: 100},
		`unknown measure ""`:                              {Percent: 100},
		"-rounds is -1":                                   {Measures: "zone", Rounds: -1, Percent: 100},
		"-percent is 0":                                   {Measures: "zone"},
		"-percent is 101":                                 {Measures: "zone", Percent: 101},
	} {
		if _, err := o.choose(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", o, err, want)
		}
	}
}

func TestAMissingOtherBuildFailsBeforeAnyWork(t *testing.T) {
	if _, err := (Options{Against: t.TempDir() + "/none"}).builds(); err == nil || !strings.Contains(err.Error(), "-against") {
		t.Errorf("got %v", err)
	}
}

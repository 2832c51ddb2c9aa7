package machine

import (
	"testing"
	"time"
)

func TestOneFreshSeriesThatIsOnOutweighsTheRest(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC)
	sample := func(on bool, age time.Duration) Sample { return Sample{on, now.Add(-age * time.Second)} }
	for _, tc := range []struct {
		samples []Sample
		want    Reading
		age     time.Duration
	}{
		{[]Sample{sample(true, 60)}, Up, 60},
		{[]Sample{sample(true, 61)}, Stale, 61},
		{[]Sample{sample(true, -600)}, Up, -600},
		{[]Sample{sample(false, 1), sample(true, 30), sample(true, 40), sample(false, 0)}, Up, 30},
		{[]Sample{sample(true, 90), sample(false, 9), sample(false, 5)}, Off, 5},
	} {
		if got := ObservePower(tc.samples, now, time.Minute); got != (Observation{Power, tc.want, now.Add(-tc.age * time.Second)}) {
			t.Errorf("%v: got %+v, want %s", tc.samples, got, tc.want)
		}
	}
}

package bench

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSamplesShowTheirMedianAndRange(t *testing.T) {
	for want, s := range map[string]samples{
		"7.0":                {7},
		"2.0 (1.0 to 100.0)": {100, 1, 2},
		"2.5 (1.0 to 9.0)":   {9, 2, 3, 1},
		"1.0":                {1.01, 0.99, 1.02},
	} {
		if got := s.format(1); got != want {
			t.Errorf("%v: got %q, want %q", s, got, want)
		}
	}
}

func TestRatiosPairTheRounds(t *testing.T) {
	// The machine was ten times slower in the first round. Taking a median must not undo the pairing.
	ours, base := samples{20, 4, 3}, samples{10, 1, 2}
	ours.median()
	if diff := cmp.Diff(samples{2, 4, 1.5}, ours.over(base)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTableJudgesTheMedianButCountsEveryFault(t *testing.T) {
	got := table{"title", []row{
		atMost(2, "one slow round", samples{1, 2, 9}, 1),
		atMost(2, "two slow rounds", samples{1, 3, 9}, 1),
		never("one fault", samples{0, 1, 0}),
		never("no fault", samples{0, 0}),
		figure("no target", samples{5}, 0),
	}}.String()
	want := `title
  one slow round    2.0 (1.0 to 9.0)   at most 2.0: met
  two slow rounds   3.0 (1.0 to 9.0)   at most 2.0: MISSED
  one fault         1                  at most 0: MISSED
  no fault          0                  at most 0: met
  no target         5
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

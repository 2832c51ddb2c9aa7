package bench

import (
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// These show that the checks, which keep a measure honest, can fail.

var (
	errDenied  = errors.New(`admission webhook "force-delete.atmostone.io" denied the request: no`)
	errTimeout = errors.New(`failed calling webhook "force-delete.atmostone.io": context deadline exceeded`)
)

func TestOnlyAContendersOwnAnswerCounts(t *testing.T) {
	for _, c := range []struct {
		who    contender
		answer error
		counts bool
	}{
		{noGuard, nil, true}, {noGuard, errDenied, false},
		{atmostone, errDenied, true}, {atmostone, nil, false}, {atmostone, errTimeout, false},
		{baseline, errDenied, false},
	} {
		if err := c.who.answered("a force delete", c.answer); (err == nil) != c.counts {
			t.Errorf("%s answers %v: got %v", c.who, c.answer, err)
		}
	}
}

func TestTallyFindsEachKindOfFault(t *testing.T) {
	// Node 0 is silent, and node 1 is fenced.
	answers := append(slices.Repeat([]error{errDenied}, podsPerNode), nil, errDenied)
	answers[1], answers[2] = nil, errTimeout
	lines := make([]auditLine, len(answers))
	for i := range lines {
		lines[i].Object.Name, lines[i].Outcome = zonePod(i), outcomeOn(i/podsPerNode).String()
	}
	lines[3], lines[5].Outcome = lines[4], "warn" // one lost, one twice, one wrong

	want := tally{failures: 1, wrong: 2, unrecorded: 3, admitted: []int{1, podsPerNode}}
	if diff := cmp.Diff(want, tallyBurst(answers, lines), cmp.AllowUnexported(tally{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestScoreKeepsMissesApartFromFalseAlarms(t *testing.T) {
	var s score
	for _, c := range [][2]bool{{true, true}, {true, false}, {false, false}, {false, false}, {false, true}} {
		s.add(c[0], c[1])
	}
	if diff := cmp.Diff(row{"name", "1 of 2", "2 of 3", "3 of 5"}, s.row("name")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNoNodeHasAnAddressToDial(t *testing.T) {
	if addresses := newNode(silentNode, "Unknown").Status.Addresses; len(addresses) > 0 {
		t.Errorf("the witness would dial %v", addresses)
	}
}

package bench

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"

	"atmostone.io/atmostone/internal/dev/testutil"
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

func TestBothChildrenRefuseTheReview(t *testing.T) {
	review, err := forceDeleteReview(memberPod(strandedPod, silentNode))
	testutil.Must(t, err)
	if len(review) < reviewBytes || len(review) > reviewBytes+200 {
		t.Errorf("the review has %d bytes", len(review))
	}
	for as, handler := range map[role]http.Handler{roleInMemory: newGuard(inMemoryFacts(), io.Discard, prometheus.NewRegistry()), roleDoNothing: http.HandlerFunc(refuseUnread)} {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(review)))
		if err := checkAnswer(answer.Body.Bytes(), false); err != nil {
			t.Errorf("%s: %v", as, err)
		}
		if checkAnswer(answer.Body.Bytes(), true) == nil {
			t.Errorf("%s: a refusal passed for an admission", as)
		}
	}
}

func TestAnAnswerThatIsNoRefusalFails(t *testing.T) {
	for _, answer := range []string{
		`not JSON`, `{}`,
		`{"response":{"uid":"other","allowed":false,"status":{"message":"no"}}}`,
		`{"response":{"uid":"` + string(reviewUID) + `"}}`,
	} {
		if checkAnswer([]byte(answer), false) == nil {
			t.Errorf("%s passed", answer)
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

func TestAScanMustReadEveryPodAndFindTheStrandedOne(t *testing.T) {
	const found = `"findings":[{"object":{"name":"` + strandedPod + `"}}]`
	for report, good := range map[string]bool{
		`{"scanned":{"pods":10},` + found + `}`:                        true,
		`{"scanned":{"pods":9},` + found + `}`:                         false,
		`{"scanned":{"pods":10},"findings":[]}`:                        false,
		`{"scanned":{"pods":10},"notChecked":["nodes"],` + found + `}`: false,
		``: false,
	} {
		if err := checkScan([]byte(report), 10); (err == nil) != good {
			t.Errorf("%s: got %v", report, err)
		}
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

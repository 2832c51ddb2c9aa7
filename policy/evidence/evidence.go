// Package evidence reads the facts that package policy asks for.
//
// Every read is live. Guarded requests are rare and a stale fact is the costly error, so there is no
// cache: memory stays flat, and an idle guard costs nothing.
package evidence

import (
	"context"
	"sync"
	"time"

	"atmostone.io/atmostone/policy"
)

// Source answers questions. It is safe for concurrent use, and returns once the context ends.
type Source interface {
	Read(ctx context.Context, q policy.Question) policy.Answer
}

// Settle calls reason until it has asked the facts nothing new, reading its questions in between.
// The last call is the one to believe, so reason must overwrite its results and not add to them.
func Settle(ctx context.Context, source Source, facts *policy.Facts, reason func()) {
	for reason(); len(facts.Open()) > 0; reason() {
		questions := facts.Open()
		answers := make([]policy.Answer, len(questions))
		var reads sync.WaitGroup
		for i, q := range questions[1:] {
			reads.Go(func() { answers[i+1] = source.Read(ctx, q) })
		}
		answers[0] = source.Read(ctx, questions[0])
		reads.Wait()
		for i, q := range questions {
			facts.Learn(q, answers[i])
		}
	}
}

// Decide judges a request on the source's facts. The decision is nil if no rule guards the request.
// The failures are the reads that did not succeed.
func Decide(ctx context.Context, source Source, config policy.Config, request policy.Request, now time.Time) (*policy.Decision, []policy.Failure) {
	var decision *policy.Decision
	facts := policy.NewFacts(now)
	Settle(ctx, source, facts, func() { decision = policy.Decide(config, request, facts) })
	return decision, facts.Failures()
}

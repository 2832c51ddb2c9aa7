// Package evidence reads the facts that package policy asks for.
//
// Every read goes to the API server. Guarded requests are rare and a stale fact is the costly error, so
// the guard has no cache: memory stays flat, and an idle guard costs nothing.
package evidence

import (
	"context"
	"slices"
	"sync"
	"time"

	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/internal/panics"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

// Source answers questions. It is safe for concurrent use, and returns once the context ends.
type Source interface {
	Read(ctx context.Context, q facts.Question) facts.Answer
}

// Settle calls reason until it has asked the facts nothing new, reading its questions in between.
// The last call is the one to believe, so reason must overwrite its results and not add to them.
func Settle(ctx context.Context, source Source, known *facts.Store, reason func()) {
	for reason(); len(known.Open()) > 0; reason() {
		questions := known.Open()
		// A read by name is quick, and often settles the verdict. It must not wait for a list.
		if slices.ContainsFunc(questions, func(q facts.Question) bool { return !isList(q) }) {
			questions = slices.DeleteFunc(questions, isList)
		}
		answers := make([]facts.Answer, len(questions))
		var reads sync.WaitGroup
		for i, q := range questions[1:] {
			reads.Go(func() { answers[i+1] = safely(ctx, source.Read, q) })
		}
		answers[0] = safely(ctx, source.Read, questions[0])
		reads.Wait()
		for i, q := range questions {
			known.Learn(q, answers[i])
		}
	}
}

func isList(q facts.Question) bool {
	kind := kinds.ReadBy(q.Topic)
	return kind != nil && q.Topic != kind.One
}

// safely turns a panic into a failed read. On a goroutine of its own, it would end the process.
func safely(ctx context.Context, read func(context.Context, facts.Question) facts.Answer, q facts.Question) (answer facts.Answer) {
	if err := panics.Catch(func() error { answer = read(ctx, q); return nil }); err != nil {
		return facts.Failed(err)
	}
	return answer
}

// Decide judges a request on the source's facts. The decision is nil if no rule guards the request.
// The failures are the reads that did not succeed.
func Decide(ctx context.Context, source Source, config policy.Config, request policy.Request, now time.Time) (*policy.Decision, []facts.Failure) {
	var decision *policy.Decision
	known := facts.New(now)
	known.WillSettle()
	Settle(ctx, source, known, func() { decision = policy.Decide(config, request, known) })
	return decision, known.Failures()
}

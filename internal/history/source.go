package history

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/policy/evidence"
)

// Source answers the question about a refusal, and leaves every other to next.
func (r *Recorder) Source(next evidence.Source) evidence.Source { return source{r.refusal, next} }

// Source is [Recorder.Source] for a history that has been read.
func (h *History) Source(next evidence.Source) evidence.Source {
	return source{func(_ context.Context, claim types.UID) facts.Refusal { return h.Refusal(claim) }, next}
}

type source struct {
	refusal func(ctx context.Context, claim types.UID) facts.Refusal
	next    evidence.Source
}

func (s source) Read(ctx context.Context, q facts.Question) facts.Answer {
	if q.Topic == facts.TopicRefusal {
		return facts.Refused(s.refusal(ctx, types.UID(q.Name)))
	}
	return s.next.Read(ctx, q)
}

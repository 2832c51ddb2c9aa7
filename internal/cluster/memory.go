package cluster

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"
)

// memory makes a burst of one question cost one call.
type memory[T any] struct {
	timeout, lifetime time.Duration
	inFlight          singleflight.Group
	answers           *cache.Expiring
}

func newMemory[T any](timeout, lifetime time.Duration) *memory[T] {
	return &memory[T]{timeout: timeout, lifetime: lifetime, answers: cache.NewExpiring()}
}

// get returns the zero value if the context ends first.
func (m *memory[T]) get(ctx context.Context, key string, ask func(context.Context) T) T {
	if answer, ok := m.answers.Get(key); ok {
		return answer.(T)
	}
	answer, _ := share(ctx, &m.inFlight, key, m.timeout, func(ctx context.Context) (T, error) {
		if answer, ok := m.answers.Get(key); ok { // Another call may have ended since the first look.
			return answer.(T), nil
		}
		answer := ask(ctx)
		m.answers.Set(key, answer, m.lifetime)
		return answer, nil
	})
	return answer
}

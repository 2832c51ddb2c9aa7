package bench

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// interleave takes one result from each contender in each round, and returns them by contender. Each round
// starts with the next contender, so that none always runs first.
func interleave[C fmt.Stringer, R any](r run, contenders []C, take func(C) (R, error)) ([][]R, error) {
	results := make([][]R, len(contenders))
	for round := range r.rounds {
		r.say(fmt.Sprintf("round %d of %d", round+1, r.rounds))
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			result, err := take(contenders[i])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", contenders[i], err)
			}
			results[i] = append(results[i], result)
		}
	}
	return results, nil
}

// inParallel does the jobs 0 to n-1 in order, width at a time, and stops at the first error.
func inParallel(ctx context.Context, n, width int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range width {
		group.Go(func() error {
			for ctx.Err() == nil {
				i := int(taken.Add(1)) - 1
				if i >= n {
					return nil
				}
				if err := do(ctx, i); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

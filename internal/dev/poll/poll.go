// Package poll waits for a cluster to reach a state, and says what it last saw when it does not.
package poll

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Patience is generous enough for any one step on a loaded machine.
const Patience = 3 * time.Minute

// A check that is slow runs a program, or meets a busy machine. It is followed by a longer pause.
const shortestPause, longestPause = 100 * time.Millisecond, time.Second

// Until calls check until it returns nil, for at most Patience. What completes "waiting for ...".
func Until(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	var last error
	for {
		start := time.Now()
		err := check(ctx)
		if err == nil {
			return nil
		}
		if errors.As(err, new(final)) {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		// A check that the deadline cut short says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w; last seen: %w", what, context.Cause(ctx), last)
		case <-time.After(min(max(shortestPause, 3*time.Since(start)), longestPause)):
		}
	}
}

// GiveUp marks an error that more waiting cannot cure, so that Until returns it at once.
func GiveUp(err error) error { return final{err} }

type final struct{ error }

func (f final) Unwrap() error { return f.error }

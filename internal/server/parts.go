package server

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"atmostone.io/atmostone/webhook/registration"
)

const (
	pollInterval = 20 * time.Millisecond
	// firstCanaryTimeout is how long a guard outside the cluster holds back its
	// readiness for the API server to pick up the new registration.
	firstCanaryTimeout = 10 * time.Second
)

// webhookPart has started once it listens, so that a guard that cannot start blocks no request.
func webhookPart(server ctrlwebhook.Server) runnable {
	listening := server.StartedChecker()
	return runnable{
		name: "webhook",
		run: func(ctx context.Context) error {
			if err := server.Start(ctx); err != nil {
				return fmt.Errorf("--listen: %w", err)
			}
			return nil
		},
		start: func(ctx context.Context) error {
			return poll(ctx, func(context.Context) error { return listening(&http.Request{}) })
		},
	}
}

// temporaryRegistration is for a guard outside the cluster. Somebody is watching it start, so it fails
// where a pod would wait and try again.
func temporaryRegistration(s *syncer, monitor *registration.CanaryMonitor, url string) runnable {
	var created bool
	start := func(ctx context.Context) error {
		// A signal must not cut off a write, or nobody would know whether it happened.
		writeCtx, cancelWrite := context.WithTimeout(context.WithoutCancel(ctx), roundTimeout)
		defer cancelWrite()
		if err := s.registrar.Create(writeCtx); err != nil {
			return err
		}
		created = true
		if _, err := s.round(writeCtx); err != nil {
			return err
		}
		canaryCtx, cancelCanary := context.WithTimeout(ctx, firstCanaryTimeout)
		defer cancelCanary()
		if poll(canaryCtx, monitor.Check) != nil && ctx.Err() == nil {
			s.log.Warn("registered, but no canary has arrived: check that the API server can reach the URL", "url", url)
		}
		return nil
	}
	return runnable{name: "registration", start: start, stop: func(ctx context.Context, _ ending) error {
		if !created {
			return nil
		}
		ctx, cancel := context.WithTimeout(ctx, roundTimeout)
		defer cancel()
		return s.registrar.Remove(ctx)
	}}
}

// readinessPart makes the API server stop calling, while the parts before it still answer.
func readinessPart(ready *readiness, shutdownDelay time.Duration, log *slog.Logger) runnable {
	return runnable{
		name: "readiness",
		start: func(context.Context) error {
			ready.started.Store(true)
			log.Info("ready")
			return nil
		},
		stop: func(_ context.Context, why ending) error {
			ready.leaving.Store(true)
			if why == signalled {
				log.Info("shutting down", "delay", shutdownDelay.String())
				time.Sleep(shutdownDelay)
			}
			return nil
		},
	}
}

// poll returns nil once check does, or an error when ctx ends.
func poll(ctx context.Context, check func(context.Context) error) error {
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		return check(ctx) == nil, nil
	})
}

// Package power reads the power state of machines from Prometheus.
package power

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"

	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/internal/panics"
	"atmostone.io/atmostone/policy/evidence"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

const (
	// timeout leaves most of a decision's time to the API server.
	timeout = time.Second
	// memory makes a burst about one node cost one query. It is shorter than any scrape interval in use.
	memory = 2 * time.Second
)

type source struct {
	next     evidence.Source
	client   *client
	maxAge   time.Duration
	inFlight singleflight.Group
	recent   *cache.Expiring
	log      *slog.Logger
	failures prometheus.Counter
}

// Source answers [facts.TopicPower], and leaves every other question to next.
func Source(next evidence.Source, settings machine.PowerSettings, log *slog.Logger, metrics prometheus.Registerer) (evidence.Source, error) {
	failures := promauto.With(metrics).NewCounter(prometheus.CounterOpts{
		Name: "atmostone_power_read_failures_total", Help: "Queries for a machine's power state that failed.",
	})
	if settings.URL == "" {
		return next, nil
	}
	client, err := newClient(settings)
	if err != nil {
		return nil, err
	}
	return &source{next: next, client: client, maxAge: settings.MaxAge, recent: cache.NewExpiring(), log: log, failures: failures}, nil
}

// Read gives a failed query as an observation, and not as a failed read, since it must change no verdict.
func (s *source) Read(ctx context.Context, q facts.Question) facts.Answer {
	if q.Topic != facts.TopicPower {
		return s.next.Read(ctx, q)
	}
	shared := s.inFlight.DoChan(q.Selector, func() (any, error) {
		seen, ok := s.recent.Get(q.Selector)
		if !ok {
			// The query outlives the caller that started it, for the sake of those that joined.
			seen = s.observe(context.WithoutCancel(ctx), q)
			s.recent.Set(q.Selector, seen, memory)
		}
		return seen, nil
	})
	select {
	case result := <-shared:
		return facts.Observed(result.Val.(machine.Observation))
	case <-ctx.Done():
		return facts.Observed(unknown)
	}
}

var unknown = machine.Observation{Source: machine.Power, Reading: machine.Unknown}

func (s *source) observe(ctx context.Context, q facts.Question) machine.Observation {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var samples []machine.Sample
	// A panic on singleflight's goroutine would end the process.
	err := panics.Catch(func() (err error) {
		// Looking further back than what counts tells a series that has stopped from one that never was.
		samples, err = s.client.newest(ctx, q.Selector, 5*s.maxAge)
		return err
	})
	if err != nil {
		s.failures.Inc()
		s.log.Warn("power state not read", "node", q.Name, "error", runbook.Excerpt(err.Error()))
		return unknown
	}
	return machine.ObservePower(samples, time.Now(), s.maxAge)
}

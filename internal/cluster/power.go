package cluster

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"atmostone.io/atmostone/internal/panics"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

const (
	// powerTimeout leaves most of a decision's time to the API server.
	powerTimeout = time.Second
	// powerMemory makes a burst about one node cost one query. It is shorter than any scrape interval in use.
	powerMemory = 2 * time.Second
)

// PowerReader reads the power state of machines from Prometheus.
type PowerReader struct {
	client   *client
	maxAge   time.Duration
	recent   *memory[machine.Observation]
	log      *slog.Logger
	failures prometheus.Counter
}

// NewPowerReader returns nil if the settings name no Prometheus.
func NewPowerReader(settings machine.PowerSettings, log *slog.Logger, metrics prometheus.Registerer) (*PowerReader, error) {
	failures := promauto.With(metrics).NewCounter(prometheus.CounterOpts{
		Name: "atmostone_power_read_failures_total", Help: "Queries for a machine's power state that failed.",
	})
	if settings.URL == "" {
		return nil, nil
	}
	client, err := newClient(settings)
	if err != nil {
		return nil, err
	}
	recent := newMemory[machine.Observation](powerTimeout, powerMemory)
	return &PowerReader{client: client, maxAge: settings.MaxAge, recent: recent, log: log, failures: failures}, nil
}

// Power gives a failed query as an observation, and not as an error, since it must change no verdict.
func (p *PowerReader) Power(ctx context.Context, node, selector string) machine.Observation {
	if p == nil {
		return machine.Observation{}
	}
	unknown := machine.Observation{Source: machine.Power, Reading: machine.Unknown}
	seen := p.recent.get(ctx, selector, func(ctx context.Context) machine.Observation {
		// Looking further back than what counts tells a series that has stopped from one that never was.
		var samples []machine.Sample
		err := panics.Catch(func() (err error) { samples, err = p.client.newest(ctx, selector, 5*p.maxAge); return err })
		seen := machine.ObservePower(samples, time.Now(), p.maxAge)
		if err != nil {
			if seen.Reading != machine.Up { // What a partial answer lacks cannot undo a sign of life.
				seen = unknown
			}
			p.failures.Inc()
			p.log.Warn("power state not read", "node", node, "error", runbook.Excerpt(err.Error()))
		}
		return seen
	})
	return cmp.Or(seen, unknown)
}

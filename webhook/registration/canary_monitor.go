package registration

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	// probeTimeout is longer than the API server waits for the guard.
	probeTimeout = 15 * time.Second
	// retryInterval keeps one lost canary from showing for a whole interval.
	retryInterval = 5 * time.Second
)

// CanaryOptions configures a CanaryMonitor. Every field is required.
type CanaryOptions struct {
	Client    corev1client.ConfigMapsGetter
	Namespace string
	Interval  time.Duration
	Log       *slog.Logger
	Metrics   prometheus.Registerer
}

// A CanaryMonitor sends canaries and exports the result. It is for one goroutine.
type CanaryMonitor struct {
	options              CanaryOptions
	success, lastSuccess prometheus.Gauge
}

// NewCanaryMonitor returns a CanaryMonitor that reports failure until a canary comes back.
func NewCanaryMonitor(o CanaryOptions) *CanaryMonitor {
	return &CanaryMonitor{
		options: o,
		success: promauto.With(o.Metrics).NewGauge(prometheus.GaugeOpts{
			Name: "atmostone_canary_success",
			Help: "1 if the last canary sent through the API server reached a replica of the guard.",
		}),
		lastSuccess: promauto.With(o.Metrics).NewGauge(prometheus.GaugeOpts{
			Name: "atmostone_canary_last_success_timestamp_seconds",
			Help: "When a canary last reached a replica of the guard, or 0 if none has.",
		}),
	}
}

// Check sends one canary and records the result, which is that of [ProbeCanary].
func (m *CanaryMonitor) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := ProbeCanary(ctx, m.options.Client, m.options.Namespace); err != nil {
		m.success.Set(0)
		return err
	}
	m.success.Set(1)
	m.lastSuccess.SetToCurrentTime()
	return nil
}

// Run checks until ctx ends, and logs each change of the result.
func (m *CanaryMonitor) Run(ctx context.Context) {
	var logged string
	for {
		err := m.Check(ctx)
		if ctx.Err() != nil {
			return
		}
		level, result, pause := slog.LevelInfo, "the API server reaches the guard", m.options.Interval
		if err != nil {
			level, result, pause = slog.LevelWarn, err.Error(), min(pause, retryInterval)
		}
		if result != logged {
			logged = result
			m.options.Log.Log(ctx, level, "canary", "result", result)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

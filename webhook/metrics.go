package webhook

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

// metrics have labels from fixed sets only, never a user's or an object's name.
type metrics struct {
	reviews           prometheus.Counter
	reviewErrors      *prometheus.CounterVec
	decisions         *prometheus.CounterVec
	pending           prometheus.Gauge
	duration          *prometheus.HistogramVec
	overrides         *prometheus.CounterVec
	automationDenials *prometheus.CounterVec
	readFailures      *prometheus.CounterVec
}

func newMetrics(registerer prometheus.Registerer, config policy.Config) *metrics {
	with := promauto.With(registerer)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &metrics{
		reviews: with.NewCounter(prometheus.CounterOpts{
			Name: "atmostone_reviews_total", Help: "Calls of the webhook, other than the canary.",
		}),
		reviewErrors: counter("atmostone_review_errors_total", "Calls that got an HTTP error and no decision.", "cause"),
		decisions: counter("atmostone_decisions_total", "Decisions on guarded requests.",
			"rule", "outcome", "reason", "node_state", "dry_run"),
		pending: with.NewGauge(prometheus.GaugeOpts{
			Name: "atmostone_decisions_pending", Help: "Denials that have been sent, and wait for a read before they are recorded.",
		}),
		duration: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "atmostone_decision_duration_seconds", Help: "Time to decide, with the live reads and the witness.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5},
		}, []string{"rule"}),
		overrides: counter("atmostone_overrides_total",
			"Requests that were admitted on an acknowledgement, other than dry runs.", "rule"),
		automationDenials: counter("atmostone_automation_denials_total",
			"Requests by automation that were denied, other than dry runs.", "rule"),
		readFailures: counter("atmostone_read_failures_total", "Facts that a decision wanted and could not read.", "fact"),
	}
	modes := with.NewGaugeVec(prometheus.GaugeOpts{
		Name: "atmostone_rule_mode", Help: "1 for the mode of each rule, where no namespace label says otherwise.",
	}, []string{"rule", "mode"})

	// increase() misses the first step of a series, so those that alerts watch start at 0.
	for _, rule := range policy.Rules() {
		modes.WithLabelValues(string(rule), config.ModeOf(rule).String()).Set(1)
		m.overrides.WithLabelValues(string(rule))
		m.automationDenials.WithLabelValues(string(rule))
	}
	for _, fact := range kinds.Facts() {
		m.readFailures.WithLabelValues(string(fact))
	}
	for cause := range statusOf {
		m.reviewErrors.WithLabelValues(string(cause))
	}
	return m
}

func (m *metrics) failed(c cause) {
	m.reviews.Inc()
	m.reviewErrors.WithLabelValues(string(c)).Inc()
}

func (m *metrics) reviewed(failures []policy.Failure) {
	m.reviews.Inc()
	for _, failure := range failures {
		m.readFailures.WithLabelValues(string(failure.Query.Fact())).Inc()
	}
}

func (m *metrics) decided(d *policy.Decision, dryRun bool, took time.Duration) {
	rule, nodeState := string(d.Rule), "none"
	if d.Node != nil {
		nodeState = d.Node.State.String()
	}
	m.decisions.WithLabelValues(rule, d.Outcome.String(), string(d.Reason), nodeState, strconv.FormatBool(dryRun)).Inc()
	m.duration.WithLabelValues(rule).Observe(took.Seconds())
	switch {
	case dryRun:
	case d.Reason == policy.ReasonAcknowledged:
		m.overrides.WithLabelValues(rule).Inc()
	case d.Outcome == policy.Deny && d.Caller == policy.Automation:
		m.automationDenials.WithLabelValues(rule).Inc()
	}
}

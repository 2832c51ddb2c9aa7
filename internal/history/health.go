package history

import (
	"log/slog"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Task is a part of keeping the history.
type Task string

const (
	Writing Task = "writing"
	// Following is reading the history, and looking at the nodes of its open releases.
	Following Task = "following"
)

// Health counts the failures of each task, and logs one only when it differs from the last.
type Health struct {
	log      *slog.Logger
	failures *prometheus.CounterVec
	last     sync.Map
}

// NewHealth registers the metric.
func NewHealth(log *slog.Logger, metrics prometheus.Registerer) *Health {
	h := &Health{log: log, failures: promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "atmostone_history_failures_total", Help: "Failed attempts to write the history, or to follow its open releases.",
	}, []string{"task"})}
	h.failures.WithLabelValues(string(Writing))
	h.failures.WithLabelValues(string(Following))
	return h
}

// Note takes the result of one attempt.
func (h *Health) Note(task Task, err error) {
	if err == nil {
		h.last.Delete(task)
		return
	}
	h.failures.WithLabelValues(string(task)).Inc()
	if last, _ := h.last.Swap(task, err.Error()); last != err.Error() {
		h.log.Error("the history cannot be kept, and the guard goes on without it", "task", task, "error", err)
	}
}

// Package panics keeps a bug in one read or task from ending the replica.
package panics

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type Error struct {
	Cause string
	Stack string
}

func (e *Error) Error() string { return "internal fault: " + e.Cause }

// Catch returns f's error, or its panic as an [*Error].
func Catch(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &Error{Cause: fmt.Sprint(cause), Stack: string(debug.Stack())}
		}
	}()
	return f()
}

// Recorder counts and logs the panics of one task.
type Recorder struct {
	log   *slog.Logger
	count prometheus.Counter
}

// NewRecorder registers the task's series.
func NewRecorder(task string, log *slog.Logger, metrics prometheus.Registerer) Recorder {
	return Recorder{log: log.With("task", task), count: promauto.With(metrics).NewCounter(prometheus.CounterOpts{
		Name: "atmostone_panics_total", Help: "Panics that the guard caught and survived.", ConstLabels: prometheus.Labels{"task": task},
	})}
}

// Record reports whether err is a panic.
func (r Recorder) Record(err error) bool {
	caught, ok := errors.AsType[*Error](err)
	if ok {
		r.count.Inc()
		r.log.Error("panic", "cause", caught.Cause, "stack", caught.Stack)
	}
	return ok
}

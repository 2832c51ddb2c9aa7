package server

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const (
	// logQueueBytes holds the 5,000 decisions of a zone failure, even if none of them can be written meanwhile.
	logQueueBytes = 8 << 20
	// flushTimeout is the longest that a stuck output holds up the exit.
	flushTimeout = 3 * time.Second
	// logRetryInterval is how often a report of lost lines is tried again while nothing else is logged.
	logRetryInterval = time.Second
)

// logQueue takes one line of JSON in each Write, and writes them in order in the background. So an output that is
// stuck, full or closed holds nothing up. What it cannot write, it counts.
type logQueue struct {
	out           lineWriter
	lost          prometheus.Counter
	wake          chan struct{}
	closing, done chan struct{}

	mu      sync.Mutex
	lines   [][]byte
	dropped int // since lines was last taken
	size    int // of lines, and of those taken and not yet written
}

// newLogQueue registers the queue's metrics and starts it.
func newLogQueue(out io.Writer, metrics prometheus.Registerer) *logQueue {
	q := &logQueue{out: lineWriter{to: out}, wake: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{})}
	q.lost = promauto.With(metrics).NewCounter(prometheus.CounterOpts{
		Name: "atmostone_log_lines_lost_total", Help: "Log lines that were dropped because standard output was stuck, full or closed.",
	})
	promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "atmostone_log_queued_bytes", Help: "Bytes of log lines that wait for standard output.",
	}, func() float64 {
		q.mu.Lock()
		defer q.mu.Unlock()
		return float64(q.size)
	})
	go q.run()
	return q
}

// Write never waits for the output, and never fails.
func (q *logQueue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size+len(line) > logQueueBytes {
		q.dropped++
		q.lost.Inc()
	} else {
		q.lines = append(q.lines, bytes.Clone(line))
		q.size += len(line)
	}
	select {
	case q.wake <- struct{}{}:
	default:
	}
	return len(line), nil
}

// Close returns once the queue is empty, or after a few seconds.
func (q *logQueue) Close() {
	close(q.closing)
	select {
	case <-q.done:
	case <-time.After(flushTimeout):
	}
}

func (q *logQueue) run() {
	defer close(q.done)
	var unreported int
	var retry <-chan time.Time
	for closed := false; !closed; {
		select {
		case <-q.wake:
		case <-retry:
		case <-q.closing:
			closed = true
		}
		if unreported += q.drain(); unreported == 0 || q.report(unreported) == nil {
			unreported, retry = 0, nil
		} else {
			retry = time.After(logRetryInterval)
		}
	}
}

// drain writes the lines that are queued now, and returns how many were lost among or after them.
func (q *logQueue) drain() (lost int) {
	q.mu.Lock()
	lines, lost := q.lines, q.dropped
	q.lines, q.dropped = nil, 0
	q.mu.Unlock()
	for i, line := range lines {
		if _, err := q.out.Write(line); err != nil {
			lost++
			q.lost.Inc()
		}
		lines[i] = nil
		q.mu.Lock()
		q.size -= len(line)
		q.mu.Unlock()
	}
	return lost
}

func (q *logQueue) report(lost int) error {
	record := slog.NewRecord(time.Now(), slog.LevelError, "log lines were lost", 0)
	record.AddAttrs(slog.Int("lines", lost))
	return slog.NewJSONHandler(&q.out, nil).Handle(context.Background(), record)
}

// lineWriter ends a line that a full disk has cut short, so that it does not spoil the next.
type lineWriter struct {
	to   io.Writer
	torn bool
}

func (w *lineWriter) Write(line []byte) (int, error) {
	if w.torn {
		if _, err := io.WriteString(w.to, "\n"); err != nil {
			return 0, err
		}
	}
	n, err := w.to.Write(line)
	w.torn = 0 < n && n < len(line)
	return n, err
}

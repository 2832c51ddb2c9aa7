package history

import (
	"context"
	"sync"
	"time"

	"atmostone.io/atmostone/policy"
)

const (
	// writePause lets a burst gather between two writes, and failurePause spares an API server in trouble.
	writePause, failurePause = time.Second, 5 * time.Second
	writeTimeout             = 10 * time.Second
	// tallyPause spares the API server a write each second while some controller retries what would be refused.
	tallyPause = 10 * time.Second
	// maxWaiting bounds the entries that wait for a history that cannot be written.
	maxWaiting = 500
)

// Recorder takes decisions, and writes them to the history after they have been answered.
type Recorder struct {
	store  Store
	health *Health
	wake   chan struct{}

	mu sync.Mutex
	// waiting has not been written yet, and writing is being written.
	waiting, writing History
}

// NewRecorder returns one that writes nothing until Run is called.
func NewRecorder(store Store, health *Health) *Recorder {
	return &Recorder{store: store, health: health, wake: make(chan struct{}, 1)}
}

// Record does no I/O. It must not be given a dry run.
func (r *Recorder) Record(d *policy.Decision, user string, now time.Time) {
	for _, e := range entriesFor(d, user, now) {
		r.Add(e)
	}
	if d.Outcome == policy.WouldDeny {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.waiting.WouldDeny.add(countOf(d, user, now))
	}
}

// Add is [Recorder.Record] for what is no decision.
func (r *Recorder) Add(e Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waiting.add(e); len(r.waiting.Entries) > maxWaiting {
		r.waiting.dropOne()
	}
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Run writes until ctx ends, and then once more.
func (r *Recorder) Run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-r.wake:
		case <-time.After(tallyPause):
		}
		for ctx.Err() == nil && r.write(ctx) != nil {
			pause(ctx, failurePause)
		}
		pause(ctx, writePause)
	}
	_ = r.write(ctx)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// write may be repeated after a failure, since no entry is added twice. A count can be, if only the answer was lost.
func (r *Recorder) write(ctx context.Context) error {
	r.mu.Lock()
	r.writing.merge(r.waiting)
	for len(r.writing.Entries) > maxWaiting {
		r.writing.dropOne()
	}
	batch := r.writing
	r.waiting = History{}
	r.mu.Unlock()
	if len(batch.Entries)+len(batch.WouldDeny.Counts) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	err := r.store.Update(ctx, func(h *History) bool { return h.merge(batch) })
	if r.health.Note(Writing, err); err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.writing = History{}
	}
	return err
}

func (h *History) merge(other History) (changed bool) {
	for _, e := range other.Entries {
		for _, request := range e.Requests() {
			changed = h.add(request) || changed
		}
	}
	for _, c := range other.WouldDeny.Counts {
		h.WouldDeny.add(c)
		changed = true
	}
	h.Dropped, h.WouldDeny.Dropped = h.Dropped.plus(other.Dropped), h.WouldDeny.Dropped.plus(other.WouldDeny.Dropped)
	return changed
}

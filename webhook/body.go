package webhook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// MaxBodyBytes is above the two objects of 3 MiB that an update can carry.
	MaxBodyBytes = 8 << 20
	// bodyTimeout cuts off a body that stalls.
	bodyTimeout = 9 * time.Second
	// leastWeight stands for what any request costs beside its body, and so caps those in flight.
	leastWeight = 16 << 10
	// ordinaryBytes holds nearly every review.
	ordinaryBytes = 32 << 10
)

// ordinaryBodies saves a quarter of what a review allocates.
var ordinaryBodies = sync.Pool{New: func() any { return new([]byte) }}

// lanes bound the bytes in flight. Each size has a budget of its own, so that a flood of large reviews
// never keeps an ordinary one waiting.
type lanes []lane

type lane struct {
	upTo   int64
	budget *semaphore.Weighted
}

func newLanes() lanes {
	var all lanes
	for _, upTo := range []int64{ordinaryBytes, 512 << 10, MaxBodyBytes} {
		// No more than the largest body, since decoding a hostile one takes ten times its size.
		all = append(all, lane{upTo: upTo, budget: semaphore.NewWeighted(MaxBodyBytes)})
	}
	return all
}

var errTooLarge = fmt.Errorf("the body is over the limit of %d MiB", MaxBodyBytes>>20)

// read waits for room, and reads the body. Call release once the review is answered, and the body is no longer used.
func (l lanes) read(ctx context.Context, w http.ResponseWriter, r *http.Request) (body []byte, release func(), f *fault) {
	// Only a writer that is no real connection has no deadlines.
	controller, deadline := http.NewResponseController(w), time.Now().Add(bodyTimeout)
	_ = controller.SetReadDeadline(deadline)
	_ = controller.SetWriteDeadline(deadline.Add(time.Second))

	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return nil, nil, &fault{causeMethod, errors.New("a review is sent with POST")}
	}
	size := r.ContentLength
	if size < 0 {
		size = MaxBodyBytes
	}
	for _, lane := range l {
		if size <= lane.upTo {
			return lane.read(ctx, w, r, max(size, leastWeight))
		}
	}
	return nil, nil, &fault{causeTooLarge, errTooLarge}
}

func (l lane) read(ctx context.Context, w http.ResponseWriter, r *http.Request, weight int64) (body []byte, release func(), f *fault) {
	limited := http.MaxBytesReader(w, r.Body, MaxBodyBytes)
	if l.budget.Acquire(ctx, weight) != nil {
		// A client that is still writing would see a reset, and not the answer.
		_, _ = io.Copy(io.Discard, limited)
		return nil, nil, &fault{causeOverloaded, errors.New("too many reviews of this size are in flight")}
	}
	release = func() { l.budget.Release(weight) }
	var err error
	switch {
	case r.ContentLength < 0:
		body, err = io.ReadAll(limited)
	case r.ContentLength <= ordinaryBytes:
		buffer := ordinaryBodies.Get().(*[]byte)
		*buffer = slices.Grow(*buffer, int(r.ContentLength))
		release = func() { ordinaryBodies.Put(buffer); l.budget.Release(weight) }
		body = (*buffer)[:r.ContentLength]
		_, err = io.ReadFull(limited, body)
	default:
		body = make([]byte, r.ContentLength)
		_, err = io.ReadFull(limited, body)
	}
	if err != nil {
		release()
		return nil, nil, readFault(err)
	}
	return body, release, nil
}

func readFault(err error) *fault {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &fault{causeTooLarge, errTooLarge}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return &fault{causeStalled, fmt.Errorf("the body did not arrive within %s", bodyTimeout)}
	}
	return &fault{causeMalformed, fmt.Errorf("reading the body: %w", err)}
}

package kube

import (
	"net/http"
	"sync/atomic"
	"time"
)

// minSkew is what a Date header, which counts whole seconds, can tell from no skew at all.
const minSkew = 2 * time.Second

// clock tells the API server's time. A Lease lasts 40 seconds, so on a laptop that is a minute fast
// every healthy node would look silent.
type clock struct {
	skew atomic.Pointer[time.Duration]
}

func (c *clock) now() time.Time {
	if skew := c.skew.Load(); skew != nil && skew.Abs() >= minSkew {
		return time.Now().Add(*skew)
	}
	return time.Now()
}

// watch sets the clock by the first response that has a date.
func (c *clock) watch(next http.RoundTripper) http.RoundTripper {
	return dateWatcher{next, c}
}

type dateWatcher struct {
	next  http.RoundTripper
	clock *clock
}

func (w dateWatcher) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		w.clock.skew.CompareAndSwap(nil, new(time.Until(date)))
	}
	return response, nil
}

// WrappedRoundTripper lets client-go cancel a request through this wrapper.
func (w dateWatcher) WrappedRoundTripper() http.RoundTripper { return w.next }

package history

import (
	"net/http"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/rest"
)

// Throttled returns the configuration for a watcher's clients, which together then send at most 30 requests in any minute.
func Throttled(config *rest.Config) *rest.Config {
	config, limiter := rest.CopyConfig(config), rate.NewLimiter(22.0/60, 7)
	config.Timeout = 30 * time.Second
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return throttle{limiter, next} })
	return config
}

type throttle struct {
	limiter *rate.Limiter
	next    http.RoundTripper
}

// RoundTrip lets a write go at once, and the next read wait for both. A write that waited would lose every race with the recorders.
func (t throttle) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		t.limiter.Reserve()
	} else if err := t.limiter.Wait(request.Context()); err != nil {
		return nil, err
	}
	return t.next.RoundTrip(request)
}

package server

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// rejectedRounds is how many rounds of the sync the API server must reject the account for, before a replica turns unready.
const rejectedRounds = 3

// account follows whether the API server accepts the guard's token. It does not once the ServiceAccount has been
// created anew, and the kubelet goes on serving the old token for 48 minutes, also to a restarted container.
// It renews the spare within 8. That one is no use as the only token, since a short outage of the API server outlasts it.
type account struct {
	spareFile string
	onSpare   atomic.Bool
	// rejected is since when every answer has been 401.
	rejected atomic.Pointer[time.Time]
}

func (a *account) rejectedFor() time.Duration {
	if since := a.rejected.Load(); since != nil {
		return time.Since(*since)
	}
	return 0
}

func (a *account) wrap(next http.RoundTripper) http.RoundTripper { return accountTransport{a, next} }

type accountTransport struct {
	*account
	next http.RoundTripper
}

// RoundTrip changes to the other token after each rejection.
func (t accountTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	onSpare := t.onSpare.Load()
	if onSpare {
		if token, err := os.ReadFile(t.spareFile); err == nil {
			request = utilnet.CloneRequest(request)
			request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
		}
	}
	response, err := t.next.RoundTrip(request)
	switch {
	case err != nil:
	case response.StatusCode == http.StatusUnauthorized:
		t.onSpare.Store(!onSpare)
		t.rejected.CompareAndSwap(nil, new(time.Now()))
	default:
		t.rejected.Store(nil)
	}
	return response, err
}

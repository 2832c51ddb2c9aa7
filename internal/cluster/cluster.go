// Package cluster reads what the rules ask for: objects from the API server, a kubelet's port, and power from Prometheus.
//
// There is no cache. Guarded requests are rare and a stale fact is the costly error, so memory stays flat, and an idle
// guard costs nothing.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/internal/panics"
	"atmostone.io/atmostone/policy"
)

type Options struct {
	// Dial opens the witness's connections. The default is a net.Dialer.
	Dial Dialer
	// ReadTimeout ends a read that hangs. The default is 3 seconds.
	ReadTimeout time.Duration
	// Power is nil where power is not read.
	Power *PowerReader
}

// Live is the [policy.Cluster] that asks a real API server, and the nodes themselves.
type Live struct {
	client   rest.Interface
	metadata metadata.Interface
	*witness
	*PowerReader
	timeout     time.Duration
	inFlight    singleflight.Group
	lists       *semaphore.Weighted
	connections connections
}

// New connects to the API server at config.
func New(config *rest.Config, options Options) (*Live, error) {
	config = rest.CopyConfig(config)
	// When a zone fails, a burst of decisions must not queue behind the client's own throttle.
	config.QPS, config.RateLimiter = -1, nil
	config.ContentType, config.NegotiatedSerializer = runtime.ContentTypeProtobuf, scheme.Codecs.WithoutConversion()
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the API server: %w", err)
	}
	c := &Live{witness: newWitness(options.Dial), PowerReader: options.Power, lists: semaphore.NewWeighted(maxLists)}
	c.timeout = cmp.Or(options.ReadTimeout, 3*time.Second)
	if c.client, err = rest.UnversionedRESTClientForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if c.metadata, err = metadata.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	return c, nil
}

// Read asks the API server. Callers that ask the same thing while it is in flight share one read.
func (c *Live) Read(ctx context.Context, q policy.Query) ([]metav1.Object, error) {
	key := strings.Join([]string{string(q.Fact()), q.Namespace, q.Name, q.Node, q.Selector, q.Resource.String()}, "/")
	return share(ctx, &c.inFlight, key, c.timeout, func(ctx context.Context) ([]metav1.Object, error) { return c.read(ctx, q) })
}

// share makes one call for all who ask for the key meanwhile. It outlives the caller that started it, for the sake
// of those that joined. A panic is its error, since on a goroutine of its own it would end the process.
func share[T any](
	ctx context.Context, group *singleflight.Group, key string, timeout time.Duration, call func(context.Context) (T, error),
) (none T, err error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	shared := group.DoChan(key, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		var value T
		err := panics.Catch(func() (err error) { value, err = call(ctx); return err })
		return value, err
	})
	select {
	case result := <-shared:
		return result.Val.(T), result.Err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

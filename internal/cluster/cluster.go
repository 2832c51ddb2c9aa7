package evidence

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/internal/facts"
)

// Options tune a [Cluster].
type Options struct {
	// Dial opens the witness's connections. The default is a net.Dialer.
	Dial Dialer
	// ReadTimeout ends a read that hangs. The default is 3 seconds.
	ReadTimeout time.Duration
}

// Cluster is the [Source] that asks a real API server, and the nodes themselves.
type Cluster struct {
	client      rest.Interface
	metadata    metadata.Interface
	witness     *witness
	timeout     time.Duration
	inFlight    singleflight.Group
	lists       *semaphore.Weighted
	connections connections
}

// NewCluster returns a source for the API server at config.
func NewCluster(config *rest.Config, options Options) (*Cluster, error) {
	config = rest.CopyConfig(config)
	// When a zone fails, a burst of decisions must not queue behind the client's own throttle.
	config.QPS, config.RateLimiter = -1, nil
	config.ContentType, config.NegotiatedSerializer = runtime.ContentTypeProtobuf, scheme.Codecs.WithoutConversion()
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the API server: %w", err)
	}
	c := &Cluster{witness: newWitness(options.Dial), timeout: options.ReadTimeout, lists: semaphore.NewWeighted(maxLists)}
	if c.timeout == 0 {
		c.timeout = 3 * time.Second
	}
	if c.client, err = rest.UnversionedRESTClientForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if c.metadata, err = metadata.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	return c, nil
}

// Read answers a question. Callers that ask the same thing while it is in flight share one read.
func (c *Cluster) Read(ctx context.Context, q facts.Question) facts.Answer {
	if err := ctx.Err(); err != nil {
		return facts.Failed(err)
	}
	shared := c.inFlight.DoChan(strings.Join([]string{string(q.Topic), q.Namespace, q.Name, q.Selector, q.Resource.Group, q.Resource.Version, q.Resource.Resource}, "/"), func() (any, error) {
		// The read outlives the caller that started it, for the sake of those that joined.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.timeout)
		defer cancel()
		return safely(ctx, c.read, q), nil
	})
	select {
	case result := <-shared:
		return result.Val.(facts.Answer)
	case <-ctx.Done():
		return facts.Failed(ctx.Err())
	}
}

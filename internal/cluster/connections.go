package cluster

import (
	"context"
	"crypto/tls"
	"net"
	"net/http/httptrace"
	"sync/atomic"
)

// connections drops one that has frozen. HTTP/2 would go on sending every read down it, until its own
// ping gave up 45 seconds later.
type connections struct {
	answers atomic.Int64
}

// watch follows one read. If that times out, done drops its connection, unless some read was answered
// meanwhile: then the API server is only slow, and the others in flight should go on.
func (c *connections) watch(ctx context.Context) (_ context.Context, done func()) {
	var used atomic.Pointer[net.Conn]
	before := c.answers.Load()
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			GotConn:              func(info httptrace.GotConnInfo) { used.Store(&info.Conn) },
			GotFirstResponseByte: func() { c.answers.Add(1) },
		}), func() {
			if connection := used.Load(); connection != nil && ctx.Err() != nil && c.answers.Load() == before {
				// Closing TLS would write, which may block.
				if secure, ok := (*connection).(*tls.Conn); ok {
					_ = secure.NetConn().Close()
				}
			}
		}
}

package cluster

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"

	"atmostone.io/atmostone/policy/machine"
)

const (
	witnessTimeout = 300 * time.Millisecond
	// witnessMemory makes a burst about one node cost one connection. It is shorter than a power cycle.
	witnessMemory = 3 * time.Second
)

// Dialer has the signature of net.Dialer's DialContext.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// witness tells a stopped kubelet from a machine that is silent altogether. Package policy chooses
// the address.
type witness struct {
	dial     Dialer
	inFlight singleflight.Group
	recent   *cache.Expiring
}

func newWitness(dial Dialer) *witness {
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	return &witness{dial: dial, recent: cache.NewExpiring()}
}

// Probe connects, sends nothing, and hangs up.
func (w *witness) Probe(ctx context.Context, address netip.AddrPort) machine.Reading {
	if result, ok := w.recent.Get(address); ok {
		return result.(machine.Reading)
	}
	result, _ := share(ctx, &w.inFlight, address.String(), witnessTimeout, func(ctx context.Context) (machine.Reading, error) {
		result := machine.Silent
		connection, err := w.dial(ctx, "tcp", address.String())
		if err == nil {
			_ = connection.Close()
		}
		// It takes a running kernel to refuse a connection.
		if err == nil || errors.Is(err, syscall.ECONNREFUSED) {
			result = machine.Up
		}
		w.recent.Set(address, result, witnessMemory)
		return result, nil
	})
	return result
}

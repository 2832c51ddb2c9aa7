package evidence

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"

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
	dial   Dialer
	recent *cache.Expiring
}

func newWitness(dial Dialer) *witness {
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	return &witness{dial: dial, recent: cache.NewExpiring()}
}

// ask connects, sends nothing, and hangs up.
func (w *witness) ask(ctx context.Context, address string) machine.Reading {
	if result, ok := w.recent.Get(address); ok {
		return result.(machine.Reading)
	}
	ctx, cancel := context.WithTimeout(ctx, witnessTimeout)
	defer cancel()
	result := machine.Silent
	connection, err := w.dial(ctx, "tcp", address)
	if err == nil {
		_ = connection.Close()
	}
	// It takes a running kernel to refuse a connection.
	if err == nil || errors.Is(err, syscall.ECONNREFUSED) {
		result = machine.Up
	}
	w.recent.Set(address, result, witnessMemory)
	return result
}

package cluster

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"syscall"
	"time"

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
	recent *memory[machine.Reading]
}

func newWitness(dial Dialer) *witness {
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	return &witness{dial: dial, recent: newMemory[machine.Reading](witnessTimeout, witnessMemory)}
}

// Probe connects, sends nothing, and hangs up.
func (w *witness) Probe(ctx context.Context, address netip.AddrPort) machine.Reading {
	return w.recent.get(ctx, address.String(), func(ctx context.Context) machine.Reading {
		result := machine.Silent
		connection, err := w.dial(ctx, "tcp", address.String())
		if err == nil {
			_ = connection.Close()
		}
		// It takes a running kernel to refuse a connection.
		if err == nil || errors.Is(err, syscall.ECONNREFUSED) {
			result = machine.Up
		}
		return result
	})
}

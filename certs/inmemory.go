package certs

import (
	"context"
	"time"
)

// InMemory returns a source whose keys never leave the process. host is a DNS
// name or an IP address.
func InMemory(host string, lifetimes Lifetimes) Source {
	return &inMemory{host: host, lifetimes: lifetimes}
}

type inMemory struct {
	host      string
	lifetimes Lifetimes
	data      secretData
}

func (m *inMemory) Load(_ context.Context, now time.Time) (*Identity, error) {
	renewed, err := renew(m.data, m.host, m.lifetimes, now)
	if err != nil {
		return nil, err
	}
	m.data = renewed
	return parseIdentity(renewed, m.host, now)
}

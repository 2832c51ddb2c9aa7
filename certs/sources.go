package certs

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Supplied returns a source that only reads a Secret, which cert-manager or
// the user keeps valid for host.
func Supplied(secret Secret, host string) Source {
	return supplied{secret: secret, host: host}
}

type supplied struct {
	secret Secret
	host   string
}

// Load reads through the API server. A mounted Secret would lag by up to the
// kubelet's sync period, and by a different time on each node.
func (s supplied) Load(ctx context.Context, now time.Time) (*Identity, error) {
	stored, err := s.secret.client().Get(ctx, s.secret.Name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.secret, err)
	}
	id, err := parseIdentity(stored.Data, s.host, now)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.secret, err)
	}
	return id, nil
}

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

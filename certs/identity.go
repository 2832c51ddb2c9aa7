package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// The keys of the Secret. Replicas of different versions share one Secret
// during an upgrade, so their meaning never changes: see docs/install.md.
const (
	keyLeaf    = corev1.TLSCertKey
	keyLeafKey = corev1.TLSPrivateKeyKey
	keyCAs     = "ca.crt"
	keyCAKey   = "ca.key"
)

// secretData is the data of a Secret, by key.
type secretData map[string][]byte

// A Source gives the newest certificate.
type Source interface {
	// Load may return an identity together with an error: the certificate
	// can still be served, but something needs attention.
	Load(ctx context.Context, now time.Time) (*Identity, error)
}

// An Identity is a serving certificate that was valid when it was loaded, with
// the CAs that a client should trust.
type Identity struct {
	host  string
	pair  tls.Certificate
	chain bundle // the leaf, then any intermediates
	cas   bundle
	root  *x509.Certificate // the one of cas that vouches for the leaf
}

// parseIdentity accepts only what a client that asks for host would accept.
func parseIdentity(data secretData, host string, now time.Time) (*Identity, error) {
	pair, err := tls.X509KeyPair(data[keyLeaf], data[keyLeafKey])
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not a key pair: %w", keyLeaf, keyLeafKey, err)
	}
	id := &Identity{host: host, pair: pair, chain: parseBundle(data[keyLeaf]), cas: parseBundle(data[keyCAs])}
	if len(data[keyCAs]) == 0 {
		// `kubectl create secret tls` has no place for a CA but the end of the chain.
		id.cas = id.chain[len(id.chain)-1:]
	}
	if id.root, err = id.verify(id.cas, now); err != nil {
		return nil, fmt.Errorf("%s is not valid for %s under %s: %w", keyLeaf, host, keyCAs, err)
	}
	return id, nil
}

func (id *Identity) leaf() *x509.Certificate { return id.chain[0] }

// verify returns the one of roots that vouches for the leaf.
func (id *Identity) verify(roots bundle, now time.Time) (*x509.Certificate, error) {
	chains, err := id.leaf().Verify(x509.VerifyOptions{
		DNSName:       id.host,
		Roots:         roots.pool(),
		Intermediates: id.chain[1:].pool(),
		CurrentTime:   now,
	})
	if err != nil {
		return nil, err
	}
	return chains[0][len(chains[0])-1], nil
}

// trustedBy reports whether every one of the PEM bundles vouches for the leaf.
func (id *Identity) trustedBy(bundles [][]byte, now time.Time) bool {
	for _, text := range bundles {
		if _, err := id.verify(parseBundle(text), now); err != nil {
			return false
		}
	}
	return true
}

package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"time"
)

const (
	// backdate lets a certificate pass on an API server whose clock is behind.
	backdate = time.Hour
	// shortestLifetime leaves a renewal a few seconds to take effect.
	shortestLifetime = 10 * time.Second
)

// Lifetimes says how long the certificates that we make are valid. Each is
// renewed when two thirds of its life have passed.
type Lifetimes struct {
	CA, Leaf time.Duration
}

// DefaultLifetimes is ten years for the CA and 90 days for the leaf.
func DefaultLifetimes() Lifetimes {
	const day = 24 * time.Hour
	return Lifetimes{CA: 3650 * day, Leaf: 90 * day}
}

// Validate refuses lifetimes that leave no time for a rotation.
func (l Lifetimes) Validate() error {
	switch {
	case l.Leaf < shortestLifetime:
		return fmt.Errorf("the leaf's lifetime is %s, and must be at least %s", l.Leaf, shortestLifetime)
	case l.CA < l.Leaf:
		return fmt.Errorf("the CA's lifetime is %s, and must be at least the leaf's, %s", l.CA, l.Leaf)
	}
	return nil
}

// renew returns data with whatever is missing, corrupt or due made anew. With
// nothing to do, it returns the same bytes.
func renew(data secretData, host string, lifetimes Lifetimes, now time.Time) (secretData, error) {
	renewed := secretData{}
	maps.Copy(renewed, data)

	ca, err := parseCA(renewed)
	if err != nil || due(ca.Leaf, lifetimes.CA, now) {
		var previous bundle
		if err == nil {
			previous = parseBundle(renewed[keyCAs])
		}
		if ca, renewed[keyCAKey], err = issue(caTemplate(lifetimes.CA, now), nil); err != nil {
			return nil, fmt.Errorf("making a CA: %w", err)
		}
		renewed[keyCAs] = bundle{ca.Leaf}.with(previous...).encode()
	}

	if id, err := parseIdentity(renewed, host, now); err == nil && id.root.Equal(ca.Leaf) && !due(id.leaf(), lifetimes.Leaf, now) {
		return renewed, nil
	}
	leaf, key, err := issue(leafTemplate(host, min(lifetimes.Leaf, ca.Leaf.NotAfter.Sub(now)), now), ca)
	if err != nil {
		return nil, fmt.Errorf("making a leaf: %w", err)
	}
	renewed[keyLeaf], renewed[keyLeafKey] = bundle{leaf.Leaf}.encode(), key
	renewed[keyCAs] = parseBundle(renewed[keyCAs]).unexpired(now).encode()
	return renewed, nil
}

// parseCA returns the CA that signs: the first in ca.crt.
func parseCA(data secretData) (*tls.Certificate, error) {
	ca, err := tls.X509KeyPair(data[keyCAs], data[keyCAKey])
	if err != nil {
		return nil, err
	}
	if !ca.Leaf.IsCA {
		return nil, errors.New("not a CA")
	}
	return &ca, nil
}

// due goes by the shorter of the certificate's own lifetime and the configured
// one, so that replicas with different settings do not undo each other's work.
func due(cert *x509.Certificate, lifetime time.Duration, now time.Time) bool {
	issued := cert.NotBefore.Add(backdate)
	lifetime = min(lifetime, cert.NotAfter.Sub(issued))
	return now.After(cert.NotAfter) || now.After(issued.Add(lifetime/3*2))
}

func caTemplate(lifetime time.Duration, now time.Time) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: "atmostone CA " + now.UTC().Format(time.RFC3339)},
		NotBefore:             now.Add(-backdate),
		NotAfter:              now.Add(lifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
}

func leafTemplate(host string, lifetime time.Duration, now time.Time) *x509.Certificate {
	leaf := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "atmostone"},
		NotBefore:   now.Add(-backdate),
		NotAfter:    now.Add(lifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		leaf.IPAddresses = []net.IP{ip}
	} else {
		leaf.DNSNames = []string{host}
	}
	return leaf
}

// issue makes a key and a certificate for it, signed by ca, or by itself when
// ca is nil. It returns the key in PEM too.
func issue(template *x509.Certificate, ca *tls.Certificate) (*tls.Certificate, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	if err != nil {
		return nil, nil, err
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, nil, err
	}
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	return &tls.Certificate{Certificate: [][]byte{der}, Leaf: cert, PrivateKey: key}, keyPEM, nil
}

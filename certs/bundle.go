package certs

import (
	"crypto/x509"
	"encoding/pem"
	"slices"
	"time"
)

const certificateBlock = "CERTIFICATE"

// bundle is an ordered set of CA certificates.
type bundle []*x509.Certificate

// parseBundle passes over whatever is not a certificate, as the API server
// does when it reads a caBundle.
func parseBundle(text []byte) bundle {
	var b bundle
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if ca, err := x509.ParseCertificate(block.Bytes); err == nil && block.Type == certificateBlock {
			b = b.with(ca)
		}
	}
	return b
}

func (b bundle) has(ca *x509.Certificate) bool {
	return slices.ContainsFunc(b, ca.Equal)
}

func (b bundle) with(cas ...*x509.Certificate) bundle {
	b = slices.Clone(b)
	for _, ca := range cas {
		if !b.has(ca) {
			b = append(b, ca)
		}
	}
	return b
}

func (b bundle) unexpired(now time.Time) bundle {
	return slices.DeleteFunc(slices.Clone(b), func(ca *x509.Certificate) bool { return now.After(ca.NotAfter) })
}

func (b bundle) pool() *x509.CertPool {
	pool := x509.NewCertPool()
	for _, ca := range b {
		pool.AddCert(ca)
	}
	return pool
}

func (b bundle) encode() []byte {
	var text []byte
	for _, ca := range b {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: ca.Raw})...)
	}
	return text
}

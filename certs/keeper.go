package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// ErrUntrusted says that the API server would refuse the newest certificate.
var ErrUntrusted = errors.New("the registered caBundle does not vouch for the newest certificate")

// KeeperOptions configures a Keeper. Every field is required.
type KeeperOptions struct {
	Source Source
	// Settle is how long a CA must have been registered before a leaf under it
	// is served. Each API server learns of the change through its own watch.
	Settle time.Duration
	// Linger is how long a CA stays registered once this replica has no use
	// for it. Another replica may not have moved on yet.
	Linger  time.Duration
	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// A Keeper serves the newest certificate that the API server trusts.
//
// One goroutine calls Refresh, Bundle and Advance, in that order, over and
// over. GetCertificate may be called from any.
type Keeper struct {
	options KeeperOptions
	expiry  *prometheus.GaugeVec

	served       atomic.Pointer[Identity]
	newest       *Identity
	trustedSince time.Time            // of newest; zero while it is not trusted
	unusedSince  map[string]time.Time // by the DER of a registered CA
}

// NewKeeper returns a Keeper that has no certificate until Refresh finds one.
func NewKeeper(o KeeperOptions) *Keeper {
	return &Keeper{
		options: o,
		expiry: promauto.With(o.Metrics).NewGaugeVec(prometheus.GaugeOpts{
			Name: "atmostone_certificate_expiry_timestamp_seconds",
			Help: "When the certificate being served, or its CA, expires.",
		}, []string{"certificate"}),
	}
}

func (k *Keeper) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	id := k.served.Load()
	if id == nil {
		return nil, errors.New("no serving certificate yet")
	}
	return &id.pair, nil
}

// Serving reports whether there is a certificate to serve.
func (k *Keeper) Serving() bool { return k.served.Load() != nil }

// Refresh asks the source for the newest certificate. When the source has none
// that is valid, the last good one stays.
func (k *Keeper) Refresh(ctx context.Context, now time.Time) error {
	id, err := k.options.Source.Load(ctx, now)
	if id == nil {
		return err
	}
	if k.newest == nil || !id.leaf().Equal(k.newest.leaf()) {
		k.trustedSince = time.Time{}
	}
	k.newest = id
	if !k.Serving() {
		k.serve(id)
	}
	return err
}

// Bundle returns the PEM caBundle to register in place of the registered one.
// It adds what this replica needs and is slow to remove anything, so replicas
// that are at different steps of a rotation do not undo each other's work.
// The Keeper must be Serving.
func (k *Keeper) Bundle(registered []byte, now time.Time) []byte {
	needed := k.newest.cas.with(k.served.Load().root)
	unusedSince := map[string]time.Time{}
	var kept bundle
	for _, ca := range parseBundle(registered) {
		if !needed.has(ca) {
			since, known := k.unusedSince[string(ca.Raw)]
			if !known {
				since = now
			}
			unusedSince[string(ca.Raw)] = since
			if now.Sub(since) >= k.options.Linger {
				continue
			}
		}
		kept = append(kept, ca)
	}
	k.unusedSince = unusedSince
	return kept.with(needed...).encode()
}

// Advance starts to serve the newest certificate if that is safe, given the
// PEM bundles that are registered. With none, nobody is calling, and it is.
// The Keeper must be Serving.
func (k *Keeper) Advance(registered [][]byte, now time.Time) error {
	if !k.newest.trustedBy(registered, now) {
		k.trustedSince = time.Time{}
		return ErrUntrusted
	}
	if k.trustedSince.IsZero() {
		k.trustedSince = now
	}
	settled := now.Sub(k.trustedSince) >= k.options.Settle
	if settled || len(registered) == 0 || !k.served.Load().trustedBy(registered, now) {
		k.serve(k.newest)
	}
	return nil
}

func (k *Keeper) serve(id *Identity) {
	previous := k.served.Swap(id)
	k.expiry.WithLabelValues("leaf").Set(float64(id.leaf().NotAfter.Unix()))
	k.expiry.WithLabelValues("ca").Set(float64(id.root.NotAfter.Unix()))
	if previous == nil || !previous.leaf().Equal(id.leaf()) {
		k.options.Log.Info("serving a certificate", "host", id.host, "serial", id.leaf().SerialNumber.Text(16),
			"expires", id.leaf().NotAfter, "ca", id.root.Subject.String())
	}
}

package webhook

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"

	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
)

type ServerOptions struct {
	// Listen is HOST:PORT, where HOST may be empty.
	Listen string
	// GetCertificate is called for each handshake, so a new certificate needs no restart.
	GetCertificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)
	// ClientCAFile, if set, requires a client certificate that one of its CAs has signed.
	ClientCAFile string
	// ClientNames, if set, are the common names that the client certificate may have.
	ClientNames []string
}

// NewServer returns an HTTPS server that is ready to start.
func NewServer(o ServerOptions, handler http.Handler) (ctrlwebhook.Server, error) {
	host, portText, err := net.SplitHostPort(o.Listen)
	port, portErr := strconv.Atoi(portText)
	if err := cmp.Or(err, portErr); err != nil {
		return nil, err
	}
	if o.ClientCAFile != "" {
		if _, err := o.clientCAs(); err != nil {
			return nil, err
		}
	}
	// The handler goes straight on the mux, since Register would wrap it in metrics that nobody serves.
	mux := http.NewServeMux()
	mux.Handle("/", handler)
	return ctrlwebhook.NewServer(ctrlwebhook.Options{
		Host: host, Port: port, WebhookMux: mux, TLSOpts: []func(*tls.Config){o.configure},
	}), nil
}

func (o ServerOptions) configure(config *tls.Config) {
	config.MinVersion = tls.VersionTLS12
	// The API server speaks HTTP/1.1 to a Service, and HTTP/2 only adds ways to exhaust a server.
	config.NextProtos = []string{"http/1.1"}
	config.GetCertificate = o.GetCertificate
	if o.ClientCAFile == "" {
		return
	}
	config.ClientAuth = tls.RequireAndVerifyClientCert
	config.VerifyConnection = o.checkClientName
	// Handshakes are rare, so reading the CAs for each is the simplest way to follow their rotation.
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		current := config.Clone()
		var err error
		current.ClientCAs, err = o.clientCAs()
		return current, err
	}
}

func (o ServerOptions) clientCAs() (*x509.CertPool, error) {
	pem, err := os.ReadFile(o.ClientCAFile)
	if err != nil {
		return nil, fmt.Errorf("reading the client CA: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("the client CA file %s holds no PEM certificate", o.ClientCAFile)
	}
	return pool, nil
}

func (o ServerOptions) checkClientName(state tls.ConnectionState) error {
	if len(o.ClientNames) == 0 {
		return nil
	}
	if len(state.PeerCertificates) == 0 || !slices.Contains(o.ClientNames, state.PeerCertificates[0].Subject.CommonName) {
		return errors.New("the client certificate's common name is not one of those allowed")
	}
	return nil
}

package bench

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	live "atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/webhook"
)

// role is a server that this program can be.
type role string

const (
	roleInMemory  role = "atmostone"
	roleDoNothing role = "do-nothing webhook"
	// These two read from the API server, and differ only in what becomes of a connection.
	roleKeeping role = "connections kept"
	roleClosing role = "a connection for each call"

	childArgument    = "serve-child"
	doNothingRefusal = "The do-nothing webhook refuses everything."
)

// IsChild reports whether a benchmark has started this process as one of its servers.
func IsChild() bool { return len(os.Args) == 7 && os.Args[1] == childArgument }

// ServeChild is that server, until the context ends. Every role runs on the guard's own HTTPS server.
func ServeChild(ctx context.Context) error {
	as, at := role(os.Args[2]), endpoint{os.Args[3], os.Args[4], os.Args[5]}
	certificate, err := tls.LoadX509KeyPair(at.certFile, at.keyFile)
	if err != nil {
		return err
	}
	var handler http.Handler = http.HandlerFunc(refuseUnread)
	if as != roleDoNothing {
		source, err := as.source()
		if err != nil {
			return err
		}
		metrics := prometheus.NewRegistry()
		guard := newGuard(source, os.Stdout, metrics)
		defer guard.Wait()
		handler = guard
	}
	if as == roleClosing {
		handler = closing(handler)
	}
	ctrllog.SetLogger(logr.Discard())
	server, err := webhook.NewServer(webhook.ServerOptions{
		Listen: at.address, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &certificate, nil },
	}, handler)
	if err != nil {
		return err
	}
	return server.Start(ctx)
}

func (r role) source() (policy.Cluster, error) {
	if r == roleInMemory {
		return inMemoryFacts(), nil
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Args[6])
	if err != nil {
		return nil, err
	}
	return live.New(config, live.Options{})
}

// inMemoryFacts are only those that the reviews ask for. The real guard holds no others either, and
// a larger heap would flatter it, by making the collector run less often.
func inMemoryFacts() policy.Cluster {
	facts := []metav1.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}},
		&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: strandedPod, ResourceVersion: "1"}},
	}
	for _, node := range reviewedNodes() {
		facts = append(facts, node)
	}
	return policy.NewFake(facts...)
}

func newGuard(source policy.Cluster, log io.Writer, metrics prometheus.Registerer) *webhook.Handler {
	return webhook.NewHandler(webhook.Options{
		Config: config.Default(), Cluster: source,
		Log: slog.New(slog.NewJSONHandler(log, nil)), Metrics: metrics, Events: &record.FakeRecorder{},
	})
}

func closing(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		next.ServeHTTP(w, r)
	})
}

// refuseUnread decodes nothing. It must echo the review's UID, which the API server writes before any other.
func refuseUnread(w http.ResponseWriter, r *http.Request) {
	start := make([]byte, 256)
	n, _ := io.ReadFull(r.Body, start) // a short or broken body has no UID, and the caller rejects the answer
	_, _ = io.Copy(io.Discard, r.Body)
	_, rest, _ := bytes.Cut(start[:n], []byte(`"uid":"`))
	uid, _, _ := bytes.Cut(rest, []byte(`"`))
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview",`+
		`"response":{"uid":%q,"allowed":false,"status":{"code":403,"message":%q}}}`, uid, doNothingRefusal)
}

package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// readiness must not follow the API server's health or the registration: every replica
// would leave the Service at the same moment, and an outage of theirs would become one of ours.
type readiness struct {
	// rejected means that this replica can read nothing, so that any other would decide better.
	rejected func() bool
	obstacle atomic.Pointer[error] // what the start is waiting for
	started  atomic.Bool
	leaving  atomic.Bool
}

func (r *readiness) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	switch obstacle := r.obstacle.Load(); {
	case r.leaving.Load():
		http.Error(w, "shutting down", http.StatusServiceUnavailable)
	case r.rejected():
		http.Error(w, "the API server rejects this pod's token: replace the pod, or wait for the kubelet to renew it",
			http.StatusServiceUnavailable)
	case r.started.Load():
		fmt.Fprintln(w, "ok")
	case obstacle != nil:
		http.Error(w, "starting: "+(*obstacle).Error(), http.StatusServiceUnavailable)
	default:
		http.Error(w, "starting", http.StatusServiceUnavailable)
	}
}

// shedConnections asks callers to reconnect once this replica has left the Service. The
// API server keeps a connection for as long as it works, whatever the Service's
// endpoints say, and does not repeat a review that meets one as it closes.
func (r *readiness) shedConnections(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if r.leaving.Load() || r.rejected() {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, req)
	})
}

func statusHandler(metrics prometheus.Gatherer, ready *readiness, profiling bool) http.Handler {
	mux := http.NewServeMux()
	// Without compression, since each gzip writer holds about a megabyte.
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{DisableCompression: true}))
	mux.Handle("GET /readyz", ready)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	if profiling {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	return mux
}

func statusPart(listener net.Listener, handler http.Handler) runnable {
	server := &http.Server{
		Handler:        handler,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   30 * time.Second,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 16 << 10,
	}
	return runnable{name: "status", run: func(ctx context.Context) error {
		context.AfterFunc(ctx, func() { _ = server.Close() })
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("--metrics-listen: %w", err)
		}
		return nil
	}}
}

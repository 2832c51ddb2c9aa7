package server

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"atmostone.io/atmostone/internal/config"
)

// defaultMemoryLimit makes the collector work harder before a burst of large
// reviews can take the process to 128 MiB.
const defaultMemoryLimit = 80 << 20

func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(defaultMemoryLimit)
	}
}

// newLog returns a JSON logger that never waits for out, and sends the libraries' logs there too.
func newLog(out io.Writer, metrics prometheus.Registerer) (log *slog.Logger, flush func()) {
	signal.Ignore(syscall.SIGPIPE) // Otherwise Go ends a process whose standard output is closed.
	queue := newLogQueue(out, metrics)
	log = slog.New(slog.NewJSONHandler(queue, nil))
	slog.SetDefault(log)
	klog.SetSlogLogger(log)
	ctrllog.SetLogger(logr.FromSlogHandler(log.Handler()))
	return log, queue.Close
}

func newMetrics() *prometheus.Registry {
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(metrics).NewGauge(prometheus.GaugeOpts{
		Name:        "atmostone_build_info",
		Help:        "Always 1. The label names the version that is running.",
		ConstLabels: prometheus.Labels{"version": config.Version()},
	}).Set(1)
	return metrics
}

// loadRESTConfig never reads ~/.kube/config unasked: the guard must not
// register itself in whichever cluster happens to be current.
func loadRESTConfig(kubeconfig string) (*rest.Config, error) {
	var rc *rest.Config
	var err error
	switch fromEnv := os.Getenv(clientcmd.RecommendedConfigPathEnvVar); {
	case kubeconfig != "":
		rc, err = readKubeconfig("--kubeconfig "+kubeconfig, &clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig})
	case fromEnv != "":
		rc, err = readKubeconfig("KUBECONFIG="+fromEnv, &clientcmd.ClientConfigLoadingRules{Precedence: filepath.SplitList(fromEnv)})
	default:
		if rc, err = rest.InClusterConfig(); errors.Is(err, rest.ErrNotInCluster) {
			err = errors.New("not in a pod, so name a cluster with --kubeconfig or $KUBECONFIG (~/.kube/config is never used unasked)")
		}
	}
	if err != nil {
		return nil, err
	}
	rc.UserAgent = "atmostone/" + config.Version()
	return rc, nil
}

func readKubeconfig(origin string, rules *clientcmd.ClientConfigLoadingRules) (*rest.Config, error) {
	kubeconfig, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	rc, err := clientcmd.NewDefaultClientConfig(*kubeconfig, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("%s: the file is missing, or has no current context", origin)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	return rc, nil
}

//go:build e2e

package power

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"sync/atomic"
	"testing"

	"atmostone.io/atmostone/e2e/internal/prometheus"
)

// scraped is a Prometheus, and the page of metrics that it scrapes every second.
type scraped struct {
	prometheus.Server
	page *atomic.Pointer[string]
}

func scrape(t *testing.T, page string) scraped {
	t.Helper()
	s := scraped{page: new(atomic.Pointer[string])}
	s.export(page)
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintln(w, *s.page.Load())
	}))
	t.Cleanup(exporter.Close)
	s.Server = prometheus.ForTest(t, exec.CommandContext, fmt.Sprintf(
		"scrape_configs: [{job_name: bmc, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", exporter.Listener.Addr()))
	return s
}

func (s scraped) export(page string) { s.page.Store(&page) }

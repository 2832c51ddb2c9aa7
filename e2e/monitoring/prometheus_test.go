//go:build e2e

package monitoring

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	server "atmostone.io/atmostone/e2e/internal/prometheus"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// The targets carry the labels that the Prometheus operator and a store of many clusters add.
const prometheusConfig = `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs:
  - job_name: atmostone
    static_configs: [{targets: [%q], labels: {cluster: test, namespace: atmostone}}]
  - job_name: apiserver
    scrape_interval: 5s
    scheme: https
    tls_config: {ca_file: %q, cert_file: %q, key_file: %q}
    static_configs: [{targets: [%q], labels: {cluster: test}}]
`

type prometheus struct {
	cluster *controlplane.ControlPlane
	url     string
}

// startPrometheus loads the shipped rules file as it is, and scrapes the guard and the API server.
func startPrometheus(t *testing.T, cluster *controlplane.ControlPlane, g *guard.Guard) prometheus {
	t.Helper()
	rules, err := filepath.Abs(alertsFile)
	testutil.Must(t, err)
	running := server.ForTest(t, cluster.Command, fmt.Sprintf(prometheusConfig, rules, g.MetricsAddress,
		cluster.CAFile, cluster.CertFile, cluster.KeyFile, strings.TrimPrefix(cluster.Config.Host, "https://")))
	p := prometheus{cluster, running.URL}
	testutil.Must(t, running.Await(t.Context(), func(ctx context.Context) error { return p.hasData(ctx, "sum(up) == 2") }))
	return p
}

func (p prometheus) query(ctx context.Context, q query) (model.Vector, error) {
	body, err := p.cluster.Get(ctx, p.url+"/api/v1/query?query="+url.QueryEscape(string(q)))
	if err != nil {
		return nil, err
	}
	var response struct{ Data struct{ Result model.Vector } }
	err = json.Unmarshal([]byte(body), &response)
	return response.Data.Result, err
}

func (p prometheus) hasData(ctx context.Context, q query) error {
	result, err := p.query(ctx, q)
	if err == nil && len(result) == 0 {
		err = fmt.Errorf("no data for %s", q)
	}
	return err
}

// knows returns nil if the query runs, each of its selectors matches a series, and each label that
// it groups by is on one of them. A query with a wrong name runs too, and gives nothing for ever.
func (p prometheus) knows(ctx context.Context, q query) error {
	if _, err := p.query(ctx, q); err != nil {
		return err
	}
	labels := model.LabelSet{}
	for _, selector := range q.selectors() {
		series, err := p.query(ctx, query(selector))
		if err != nil {
			return err
		}
		if len(series) == 0 {
			return fmt.Errorf("no series matches %s", selector)
		}
		for _, s := range series {
			labels = labels.Merge(model.LabelSet(s.Metric))
		}
	}
	for _, label := range q.labels() {
		if _, found := labels[model.LabelName(label)]; !found {
			return fmt.Errorf("no series has the label %q", label)
		}
	}
	return nil
}

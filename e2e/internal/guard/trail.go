package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics is one scrape. A histogram appears as its _bucket, _sum and _count series.
type Metrics model.Vector

// Labels selects the series that have all of these label values.
type Labels map[string]string

// Metrics scrapes the guard.
func (g *Guard) Metrics(ctx context.Context) (Metrics, error) {
	text, err := g.cluster.Get(ctx, "http://"+g.MetricsAddress+"/metrics")
	if err != nil {
		return nil, err
	}
	return ParseMetrics(text)
}

// ParseMetrics reads Prometheus's text format, from the guard or from any other server.
func ParseMetrics(text string) (Metrics, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	return Metrics(samples), err
}

// Select returns the series of a name that match. It is empty if there is no such metric.
func (m Metrics) Select(name string, labels Labels) Metrics {
	return slices.DeleteFunc(slices.Clone(m), func(s *model.Sample) bool {
		for label, value := range labels {
			if string(s.Metric[model.LabelName(label)]) != value {
				return true
			}
		}
		return string(s.Metric[model.MetricNameLabel]) != name
	})
}

// Sum adds up the series of a name that match. With none it is 0.
func (m Metrics) Sum(name string, labels Labels) (sum float64) {
	for _, s := range m.Select(name, labels) {
		sum += float64(s.Value)
	}
	return sum
}

// Decisions decodes each audit line of a log into a T, oldest first. T names the fields that the caller cares about.
func Decisions[T any](log string) ([]T, error) {
	var decisions []T
	for line := range strings.Lines(log) {
		var kind struct{ Msg string }
		if json.Unmarshal([]byte(line), &kind) != nil || kind.Msg != "decision" {
			continue
		}
		var decision T
		if err := json.Unmarshal([]byte(line), &decision); err != nil {
			return nil, fmt.Errorf("audit line %s: %w", line, err)
		}
		decisions = append(decisions, decision)
	}
	return decisions, nil
}

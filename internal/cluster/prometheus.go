package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	prometheusv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	// The image has no files but the program, so the usual CA roots are in that.
	_ "golang.org/x/crypto/x509roots/fallback"
	"k8s.io/client-go/transport"

	"atmostone.io/atmostone/policy/machine"
)

// maxResponse is room for a machine's series, and not for a fleet's.
const maxResponse = 1 << 20

type client struct {
	url, tokenFile string
	transport      http.RoundTripper
}

// newClient finds a file that is missing at the start, and not during an incident.
func newClient(settings machine.PowerSettings) (*client, error) {
	base, err := transport.New(&transport.Config{TLS: transport.TLSConfig{CAFile: settings.CAFile}})
	if err != nil {
		return nil, fmt.Errorf("power.prometheus.caFile: %w", err)
	}
	c := &client{url: settings.URL, tokenFile: settings.TokenFile, transport: queryTransport{base, settings.Headers}}
	_, err = c.token()
	return c, err
}

// token reads the file for each query, since tokens are rotated.
func (c *client) token() (string, error) {
	if c.tokenFile == "" {
		return "", nil
	}
	data, err := os.ReadFile(c.tokenFile)
	if err != nil {
		return "", fmt.Errorf("power.prometheus.tokenFile: %w", err)
	}
	words := strings.Fields(string(data))
	if len(words) != 1 {
		return "", fmt.Errorf("power.prometheus.tokenFile: want a token and nothing else in %s", c.tokenFile)
	}
	return words[0], nil
}

// newest returns the last sample of each series. It asks for a range, since an instant query stamps old
// data with the present time. A partial answer comes with an error.
func (c *client) newest(ctx context.Context, selector string, within time.Duration) ([]machine.Sample, error) {
	value, err := c.query(ctx, fmt.Sprintf("%s[%s]", selector, model.Duration(within)))
	matrix, ok := value.(model.Matrix)
	if !ok {
		return nil, cmp.Or(err, errors.New("the answer is not a range of samples"))
	}
	var samples []machine.Sample
	for _, series := range matrix {
		if n := len(series.Values); n > 0 {
			samples = append(samples, machine.Sample{On: series.Values[n-1].Value == 1, At: series.Values[n-1].Timestamp.Time()})
		}
	}
	return samples, err
}

func (c *client) query(ctx context.Context, query string) (model.Value, error) {
	token, err := c.token()
	if err != nil {
		return nil, err
	}
	// A redirect would take the token to another host.
	web := &http.Client{Transport: c.transport, CheckRedirect: func(*http.Request, []*http.Request) error {
		return errors.New("the guard follows no redirect")
	}}
	if token != "" {
		web.Transport = transport.NewBearerAuthRoundTripper(token, c.transport)
	}
	server, err := api.NewClient(api.Config{Address: c.url, Client: web})
	if err != nil {
		return nil, err
	}
	value, warnings, _, err := prometheusv1.NewAPI(server).Query(ctx, query, time.Time{})
	if err == nil && len(warnings) > 0 { // Thanos answers so when a store is down.
		err = fmt.Errorf("the answer may be partial: %s", warnings[0])
	}
	if err != nil && token != "" {
		// A proxy's error can repeat the request's headers.
		err = errors.New(strings.ReplaceAll(err.Error(), token, "[token]"))
	}
	return value, err
}

// queryTransport adds the headers, and limits what the API client, which reads a whole response, can be made to hold.
type queryTransport struct {
	next    http.RoundTripper
	headers http.Header
}

func (t queryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	maps.Copy(request.Header, t.headers)
	response, err := t.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxResponse)
	}
	return response, err
}

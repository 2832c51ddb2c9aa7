package apiserver_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/webhook"
	"atmostone.io/atmostone/webhook/registration"
)

// review is a force delete on the node n7, with more fields in the pod's metadata.
func review(metadata string) string {
	return `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"r1","kind":{"kind":"Pod"},"operation":"DELETE",
		"dryRun":true,"options":{"gracePeriodSeconds":0},"oldObject":{"spec":{"nodeName":"n7"},
		"metadata":{` + metadata + `"name":"pg-0","namespace":"default","labels":{"atmostone.io/guard":"true"}}}}}`
}

// repeated fills 3 MiB with an item, in which %d counts up.
func repeated(item string) string {
	var b strings.Builder
	for i := 0; b.Len() < 3<<20; i++ {
		b.WriteString(strings.ReplaceAll(item, "%d", fmt.Sprint(i)) + ",")
	}
	return strings.TrimSuffix(b.String(), ",")
}

func checkHostileInput(t *testing.T, cluster *controlplane.ControlPlane) {
	_, err := cluster.Apply(t.Context(), `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n7"}}`)
	testutil.Must(t, err)
	ordinary := stage(t, cluster, "ordinary", pick(t, "force on an Unreachable node"))[0]
	// The guard sets itself the same memory cap that the chart does.
	g := guard.ForTest(t, cluster, guard.Options{})
	configuration, err := cluster.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(t.Context(), registration.Name, metav1.GetOptions{})
	testutil.Must(t, err)
	path := registration.Paths(configuration.Webhooks)[0]
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM(configuration.Webhooks[0].ClientConfig.CABundle)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: trust}, Timeout: time.Minute}
	post := func(body string) (int, string) {
		response, err := client.Post("https://"+g.Address+path, "application/json", strings.NewReader(body))
		if err != nil {
			return 0, err.Error()
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(answer)
	}
	const denied = `"allowed":false`

	for name, large := range map[string]struct{ body, answer string }{
		"one long string":       {review(`"annotations":{"a":"` + strings.Repeat("x", 3<<20) + `"},`), denied},
		"many keys to pass by":  {review(`"unknown":{` + repeated(`"%d":0`) + `},`), denied},
		"many empty structures": {review(`"ownerReferences":[` + repeated(`{}`) + `],`), "more than 16384 entries"},
	} {
		t.Run("200 reviews of 3 MiB at once: "+name, func(t *testing.T) {
			var flood sync.WaitGroup
			var served atomic.Int32
			for range 200 {
				flood.Go(func() {
					if status, answer := post(large.body); strings.Contains(answer, large.answer) {
						served.Add(1)
					} else if status != http.StatusServiceUnavailable {
						t.Errorf("got %d %.200s", status, answer)
					}
				})
			}
			for range 20 {
				// Through the API server, which holds it to the webhook's timeout.
				wantDenied(t, play(t, ordinary, cases.DryRun), true)
			}
			flood.Wait()
			if served.Load() == 0 {
				t.Error("every large review was turned away")
			}
			peak, err := g.PeakResident()
			testutil.Must(t, err)
			t.Logf("%d served, with a peak of %d MiB", served.Load(), peak>>20)
			if peak > 128<<20 {
				t.Errorf("the guard grew to %d MiB", peak>>20)
			}
		})
	}

	raw := func(t *testing.T, length int) int {
		connection, err := tls.Dial("tcp", g.Address, trust)
		testutil.Must(t, err)
		defer connection.Close()
		testutil.Must(t, connection.SetDeadline(time.Now().Add(10*time.Second)))
		_, err = fmt.Fprintf(connection, "POST %s HTTP/1.1\r\nHost: guard\r\nContent-Length: %d\r\n\r\n{", path, length)
		testutil.Must(t, err)
		response, err := http.ReadResponse(bufio.NewReader(connection), nil)
		testutil.Must(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	t.Run("a body that stalls is cut off within 10 s", func(t *testing.T) {
		if status := raw(t, 1000); status != http.StatusRequestTimeout {
			t.Errorf("got %d", status)
		}
	})
	t.Run("a body over the limit is refused before it is sent", func(t *testing.T) {
		if status := raw(t, webhook.MaxBodyBytes+1); status != http.StatusRequestEntityTooLarge {
			t.Errorf("got %d", status)
		}
	})
	t.Run("deep nesting is refused", func(t *testing.T) {
		if status, answer := post(review(`"unknown":` + strings.Repeat("[", 1<<20))); status != http.StatusBadRequest || len(answer) > 1000 {
			t.Errorf("got %d %.200s", status, answer)
		}
	})
	t.Run("TLS is 1.2 or later, with no HTTP/2", func(t *testing.T) {
		old, modern := trust.Clone(), trust.Clone()
		old.MinVersion, old.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
		modern.MaxVersion, modern.NextProtos = tls.VersionTLS12, []string{"h2", "http/1.1"}
		if _, err := tls.Dial("tcp", g.Address, old); err == nil {
			t.Error("TLS 1.1 was accepted")
		}
		connection, err := tls.Dial("tcp", g.Address, modern)
		testutil.Must(t, err)
		defer connection.Close()
		if protocol := connection.ConnectionState().NegotiatedProtocol; protocol != "http/1.1" {
			t.Errorf("negotiated %q", protocol)
		}
	})
	t.Run("the largest pod that etcd holds is judged", func(t *testing.T) {
		_, err := cluster.Apply(t.Context(), `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "big-0", "finalizers": ["example.com/a"],
			"labels": {"atmostone.io/guard": "true"}}, "spec": {"nodeName": "n7",
			"containers": [{"name": "db", "image": "localhost/db", "args": ["`+strings.Repeat("x", 1400<<10)+`"]}]}}`, "--server-side")
		testutil.Must(t, err)
		output, _ := cluster.Kubectl(t.Context(), "patch", "pod", "big-0", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
		wantText(t, output, "default/big-0 may still be running on n7")
	})
}

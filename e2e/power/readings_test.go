//go:build e2e

package power

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy/machine"
)

// await allows for the first scrape, and for a query that a busy machine lets time out.
func (r reader) await(t *testing.T, selector machine.Selector, node *corev1.Node, want machine.Reading) {
	t.Helper()
	testutil.Await(t, fmt.Sprintf("%s to read %s for %s", selector, want, node.Name), func(ctx context.Context) error {
		if seen := r.read(ctx, selector, node); seen.Reading != want {
			return fmt.Errorf("it reads %+v; the log: %s", seen, r.log)
		}
		return nil
	})
}

func TestReadings(t *testing.T) {
	t.Parallel()
	server := scrape(t, `
chassis{node="on"} 1
chassis{node="off"} 0
chassis{node="other-state"} 2
chassis{node="two",supply="a"} 0
chassis{node="two",supply="b"} 1
chassis{node="a-b"} 1
chassis{node="cloud",id="i-0abc",uuid="ec2a"} 1
chassis{node="odd",id="x\"} or chassis{y=\"\\ ${node}"} 0`)
	r := newReader(t, machine.PowerSettings{URL: server.URL})
	with := func(providerID string) *corev1.Node {
		node := named("n1")
		node.Spec.ProviderID, node.Status.NodeInfo.SystemUUID = providerID, "ec2a"
		return node
	}
	const byID, byPattern = `chassis{id="${instanceID}"}`, `chassis{node=~"${node}(\\.lan)?"}`
	for _, tc := range []struct {
		selector machine.Selector
		node     *corev1.Node
		want     machine.Reading
	}{
		{byName, named("on"), machine.Up},
		{byName, named("off"), machine.Off},
		{byName, named("other-state"), machine.Off},
		{byName, named("two"), machine.Up},
		{byName, named("unheard-of"), machine.Missing},
		{byID, with("aws:///eu-west-1a/i-0abc"), machine.Up},
		{`{__name__="chassis", uuid = "${systemUUID}",}`, with(""), machine.Up},
		{byID, with(""), machine.Missing},
		{byID, with(`p://x"} or chassis{y="\ ${node}`), machine.Off},
		{byPattern, named("a-b"), machine.Up},
		{byPattern, named("a.b"), machine.Missing},
	} {
		testutil.Must(t, tc.selector.Check())
		r.await(t, tc.selector, tc.node, tc.want)
	}

	t.Run("a series that has stopped keeps its own time, and goes stale", func(t *testing.T) {
		r := newReader(t, machine.PowerSettings{URL: server.URL, MaxAge: 4 * time.Second})
		server.export("")
		r.await(t, byName, named("on"), machine.Stale)
	})
}

func TestAServerBehindTLSAndAToken(t *testing.T) {
	t.Parallel()
	target, err := url.Parse(scrape(t, `chassis{node="n1"} 1`).URL)
	testutil.Must(t, err)
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "Bearer second-secret" {
			http.Error(w, fmt.Sprintf(`{"status":"error","error":"refused %s"}`, got), http.StatusBadRequest)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer front.Close()
	dir := t.TempDir()
	settings := machine.PowerSettings{URL: front.URL, TokenFile: write(t, filepath.Join(dir, "token"), "first-secret\n")}
	failsWith := func(r reader, want string) {
		t.Helper()
		testutil.Await(t, "the log to say "+want, func(ctx context.Context) error {
			if seen := r.read(ctx, byName, named("n1")); seen.Reading != machine.Unknown || !strings.Contains(r.log.String(), want) {
				return fmt.Errorf("it reads %+v; the log: %s", seen, r.log)
			}
			return nil
		})
	}
	failsWith(newReader(t, settings), "unknown authority")

	settings.CAFile = write(t, filepath.Join(dir, "ca"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	r := newReader(t, settings)
	failsWith(r, "refused Bearer [token]")
	write(t, settings.TokenFile, "second-secret")
	r.await(t, byName, named("n1"), machine.Up)
	if strings.Contains(r.log.String(), "secret") {
		t.Errorf("the token is in the log: %s", r.log)
	}
}

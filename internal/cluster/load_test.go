package cluster

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

func TestListsInFlightAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var inFlight, most atomic.Int32
		cluster := newTestCluster(t, func(w http.ResponseWriter, r *http.Request) {
			most.Store(max(most.Load(), inFlight.Add(1)))
			time.Sleep(50 * time.Millisecond)
			inFlight.Add(-1)
			pages(1)(w, r)
		}, nil)
		var burst sync.WaitGroup
		for i := range 100 {
			burst.Go(func() {
				_, err := cluster.Read(t.Context(), policy.Query{Kind: kinds.Pod, Node: fmt.Sprint("n", i)})
				testutil.Must(t, err)
			})
		}
		if burst.Wait(); most.Load() > maxLists {
			t.Errorf("%d lists were in flight", most.Load())
		}
	})
}

// The API server here serves one request at a time, and a list of pods never ends.
func TestTheReadThatDecidesDoesNotWaitBehindAList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turn := make(chan struct{}, 1)
		cluster := newTestCluster(t, func(w http.ResponseWriter, r *http.Request) {
			isList := r.URL.Path == "/api/v1/pods"
			if !isList {
				time.Sleep(time.Millisecond)
			}
			turn <- struct{}{}
			defer func() { <-turn }()
			if isList {
				<-r.Context().Done()
			}
			if r.Context().Err() == nil {
				pages(1)(w, r)
			}
		}, nil)
		tainted := silentNode(0)
		tainted.Spec.Taints = []corev1.Taint{machine.OutOfService()}
		request := policy.Request{Operation: admissionv1.Update, User: "alice", Old: silentNode(0), Object: tainted}
		if d := policy.Evaluate(config.Default(), request, policy.NewView(t.Context(), cluster, time.Now())); d.Outcome != policy.Warn {
			t.Errorf("got %s:\n%s", d.Outcome, d.Runbook)
		}
	})
}

// A list hangs on a connection that goes on answering. Dropping it would fail every other read in flight.
func TestASlowReadDropsItsConnectionOnlyIfNothingElseIsAnswered(t *testing.T) {
	for othersAnswered, wantConnections := range map[bool]int32{true: 1, false: 2} {
		hanging := make(chan struct{})
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/api/v1/pods" {
				close(hanging)
				<-r.Context().Done()
				return
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"apiVersion":"v1","kind":"Namespace"}`)
		}))
		var connections atomic.Int32
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				connections.Add(1)
			}
		}
		server.EnableHTTP2 = true
		server.StartTLS()
		t.Cleanup(server.Close)
		cluster, err := New(&rest.Config{Host: server.URL, Transport: server.Client().Transport}, Options{})
		testutil.Must(t, err)
		// The test ends the slow read itself, so that nothing rests on a timer.
		slow, timeOut := context.WithCancel(t.Context())
		var reading sync.WaitGroup
		reading.Go(func() { _, _ = cluster.read(slow, policy.Query{Kind: kinds.Pod, Node: "n7"}) })
		<-hanging
		read := func(ctx context.Context) error {
			_, err := cluster.Read(ctx, policy.Query{Kind: kinds.Namespace, Name: "db"})
			return err
		}
		if othersAnswered {
			testutil.Must(t, read(t.Context()))
		}
		timeOut()
		reading.Wait()
		if testutil.Await(t, "a read", read); connections.Load() != wantConnections {
			t.Errorf("others answered = %v: %d connections, want %d", othersAnswered, connections.Load(), wantConnections)
		}
	}
}

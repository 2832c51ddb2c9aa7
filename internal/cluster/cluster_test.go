package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

// inProcess serves a client without a socket, so that tests can run on synctest's clock.
type inProcess http.HandlerFunc

func (handler inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Content-Type", "application/json")
	handler(recorder, r)
	return recorder.Result(), nil
}

func newTestCluster(t *testing.T, handler inProcess, dial Dialer) *Live {
	cluster, err := New(&rest.Config{Host: "http://api.invalid", Transport: handler}, Options{Dial: dial})
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

// pages serves members, one a page, and has nothing else.
func pages(members int) inProcess {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/pods" {
			w.WriteHeader(http.StatusNotFound)
			_, _ = io.WriteString(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"NotFound","code":404}`)
			return
		}
		page, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		list := corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, Items: []corev1.Pod{{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("pg-", page), Labels: map[string]string{"atmostone.io/guard": "true"}},
			Spec:       corev1.PodSpec{NodeName: "n7"},
		}}}
		if page+1 < members {
			list.Continue = strconv.Itoa(page + 1)
		}
		_ = json.NewEncoder(w).Encode(list)
	}
}

func TestAListIsReadToItsLastPage(t *testing.T) {
	members, err := config.Default().MembersOn(policy.NewView(t.Context(), newTestCluster(t, pages(3), nil), time.Now()), "n7")
	if err != nil || len(members) != 3 || members[2].Name != "pg-2" {
		t.Errorf("got %v, %v", members, err)
	}
}

func TestAForbiddenListFailsOnlyIfItsAPIIsServed(t *testing.T) {
	cluster := newTestCluster(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/apis/served.example.com/v1":
			_, _ = io.WriteString(w, "{}")
		case "/apis/absent.example.com/v1":
			w.WriteHeader(http.StatusNotFound)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}, nil)
	for group, fails := range map[string]bool{"served.example.com": true, "absent.example.com": false} {
		resource := schema.GroupVersionResource{Group: group, Version: "v1", Resource: "volumes"}
		if _, err := cluster.Read(t.Context(), policy.Query{Kind: kinds.DataOwner, Namespace: "db", Resource: resource}); (err != nil) != fails {
			t.Errorf("%s: got %v", group, err)
		}
	}
}

func TestReadsAreSharedWhileInFlightAndNeverAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads atomic.Int32
		cluster := newTestCluster(t, func(w http.ResponseWriter, r *http.Request) {
			reads.Add(1)
			time.Sleep(time.Second)
			if r.Context().Err() == nil {
				_, _ = io.WriteString(w, `{"apiVersion":"v1","kind":"Node"}`)
			}
		}, nil)
		query := policy.Query{Kind: kinds.Node, Name: "n7"}
		// The caller that started the read gives up, which must not fail the others.
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := cluster.Read(impatient, query); err == nil {
			t.Error("a read outlasted its context")
		}
		for _, want := range []int32{1, 2} {
			var burst sync.WaitGroup
			for range 64 {
				burst.Go(func() {
					if _, err := cluster.Read(t.Context(), query); err != nil {
						t.Error(err)
					}
				})
			}
			burst.Wait()
			if got := reads.Load(); got != want {
				t.Errorf("%d reads, want %d", got, want)
			}
		}
	})
}

func deleteNode(t *testing.T, cluster *Live, config policy.Config, node *corev1.Node) machine.WitnessResult {
	request := policy.Request{Operation: admissionv1.Delete, User: "alice", Old: node}
	return policy.Evaluate(config, request, policy.NewView(t.Context(), cluster, time.Now())).Node.WitnessResult()
}

func silentNode(port int32, addresses ...corev1.NodeAddress) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n7"}}
	node.Status.Addresses, node.Status.DaemonEndpoints.KubeletEndpoint.Port = addresses, port
	return node
}

func internal(address string) corev1.NodeAddress {
	return corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: address}
}

func TestWitnessDialsOnlyTheNodesOwnInternalIP(t *testing.T) {
	dialled := func(config policy.Config, node *corev1.Node) (addresses []string) {
		deleteNode(t, newTestCluster(t, pages(1), func(_ context.Context, network, address string) (net.Conn, error) {
			addresses = append(addresses, network+" "+address)
			return nil, errors.New("not really dialled")
		}), config, node)
		return addresses
	}
	forbidden := []corev1.NodeAddress{{Type: corev1.NodeExternalIP, Address: "192.0.2.1"}, {Type: corev1.NodeHostName, Address: "192.0.2.2"}}
	for _, address := range []string{
		"127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::", "169.254.169.254", "::ffff:169.254.169.254", "fe80::1",
		"2001:db8::1%eth0", "224.0.0.1", "ff02::1", "255.255.255.255", "localhost", "2130706433", "0177.0.0.1", "",
	} {
		forbidden = append(forbidden, internal(address))
	}
	on, off := config.Default(), config.Default()
	off.Witness = false
	ready := silentNode(10250, internal("192.0.2.7"))
	ready.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	for name, tc := range map[string]struct{ got, want []string }{
		"forbidden addresses": {dialled(on, silentNode(10250, forbidden...)), nil},
		"the first allowed":   {dialled(on, silentNode(10250, append(forbidden, internal("192.0.2.7"), internal("192.0.2.8"))...)), []string{"tcp 192.0.2.7:10250"}},
		"IPv6":                {dialled(on, silentNode(10255, internal("2001:db8::7"))), []string{"tcp [2001:db8::7]:10255"}},
		"no port":             {dialled(on, silentNode(0, internal("192.0.2.7"))), nil},
		"a port that wraps":   {dialled(on, silentNode(65536+22, internal("192.0.2.7"))), nil},
		"a Ready node":        {dialled(on, ready), nil},
		"turned off":          {dialled(off, silentNode(10250, internal("192.0.2.7"))), nil},
	} {
		if diff := cmp.Diff(tc.want, tc.got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestWitnessTellsAnAnswerFromSilence(t *testing.T) {
	failing := func(errno syscall.Errno) Dialer {
		return func(context.Context, string, string) (net.Conn, error) {
			return nil, &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", errno)}
		}
	}
	ours, theirs := net.Pipe()
	for name, tc := range map[string]struct {
		dial Dialer
		want machine.WitnessResult
	}{
		"accepted": {func(context.Context, string, string) (net.Conn, error) { return ours, nil }, "answered"},
		"refused":  {failing(syscall.ECONNREFUSED), "answered"},
		"no route": {failing(syscall.EHOSTUNREACH), "silent"},
	} {
		if got := deleteNode(t, newTestCluster(t, pages(1), tc.dial), config.Default(), silentNode(10250, internal("192.0.2.7"))); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
	if sent, err := io.ReadAll(theirs); len(sent) > 0 || err != nil {
		t.Errorf("the witness sent %q, %v", sent, err)
	}
}

func TestWitnessWaits300msOnceForABurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dials atomic.Int32
		cluster := newTestCluster(t, pages(1), func(ctx context.Context, _, _ string) (net.Conn, error) {
			dials.Add(1)
			<-ctx.Done()
			return nil, ctx.Err()
		})
		ask := func() { deleteNode(t, cluster, config.Default(), silentNode(10250, internal("192.0.2.7"))) }
		start := time.Now()
		var burst sync.WaitGroup
		for range 20 {
			burst.Go(ask)
		}
		burst.Wait()
		ask()
		if waited := time.Since(start); dials.Load() != 1 || waited != 300*time.Millisecond {
			t.Errorf("%d dials in %s of simulated time", dials.Load(), waited)
		}
		time.Sleep(witnessMemory + time.Millisecond)
		if ask(); dials.Load() != 2 {
			t.Errorf("%d dials, want a second once the burst is over", dials.Load())
		}
	})
}

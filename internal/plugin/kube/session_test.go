package kube

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/policy/machine"
)

// These tests need what a real API server will not do on one machine: keep another time, and report a
// witness that has dialled a node.

func sessionWith(t *testing.T, handler http.HandlerFunc) *Session {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	session, err := newSession(&rest.Config{Host: server.URL}, "db")
	if err != nil {
		t.Fatal(err)
	}
	return session
}

func TestTimeIsTheAPIServers(t *testing.T) {
	theirs := time.Now().Add(-5 * time.Hour)
	session := sessionWith(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", theirs.UTC().Format(http.TimeFormat))
		http.NotFound(w, r)
	})
	if _, err := session.findGuard(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	if off := session.Now().Sub(theirs).Abs(); off > time.Hour {
		t.Errorf("the session's time is %s off the API server's", off)
	}
}

func TestHearFindsTheWitnessInADryRun(t *testing.T) {
	respond := func(code int, message, warning string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if warning != "" {
				w.Header().Set("Warning", fmt.Sprintf("299 - %q", warning))
			}
			w.WriteHeader(code)
			if code != http.StatusOK {
				fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","code":%d,"message":%q}`, code, message)
			} else {
				fmt.Fprint(w, `{"apiVersion":"v1","kind":"Node"}`)
			}
		}
	}
	witnessed := func(reading machine.Reading) []machine.Observation {
		return []machine.Observation{{Source: machine.Witness, Reading: reading}}
	}
	telling := func(code int, reading machine.Reading) http.HandlerFunc {
		return respond(code, `admission webhook "node.atmostone.io" denied the request: no`,
			"atmostone.io/observed=witness,"+string(reading)+",0001-01-01T00:00:00Z")
	}
	admitted := respond(http.StatusOK, "", "")
	for name, test := range map[string]struct {
		taint, forceDelete http.HandlerFunc
		want               []machine.Observation
	}{
		"a denial":           {telling(http.StatusForbidden, machine.Up), admitted, witnessed(machine.Up)},
		"a warning":          {telling(http.StatusOK, machine.Silent), admitted, witnessed(machine.Silent)},
		"automation's taint": {admitted, telling(http.StatusForbidden, machine.Up), witnessed(machine.Up)},
		"no guard":           {admitted, admitted, nil},
	} {
		t.Run(name, func(t *testing.T) {
			session := sessionWith(t, func(w http.ResponseWriter, r *http.Request) {
				if strings.Contains(r.URL.Path, "/nodes/") {
					test.taint(w, r)
				} else {
					test.forceDelete(w, r)
				}
			})
			node := machine.Machine{State: machine.Unreachable, Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n7"}}}
			members := []*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "pg-0"}}}
			if got := session.ProbeNode(t.Context(), Guard{Presence: Registered}, node, members); !cmp.Equal(got, test.want, cmpopts.EquateEmpty()) {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}

package apiserver_test

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/webhook"
	"atmostone.io/atmostone/webhook/registration"
)

// shadow judges in memory the reviews that one mode's webhooks are sent. It keeps its answers, and admits everything.
type shadow struct {
	handler http.Handler
	mu      sync.Mutex
	log     bytes.Buffer
	answers []*admissionv1.AdmissionResponse
}

func newShadow(t *testing.T, source policy.Cluster, mode string) (*shadow, []registrationv1.ValidatingWebhook) {
	settings, err := config.Parse(mode, []byte("mode: "+mode))
	testutil.Must(t, err)
	s := new(shadow)
	s.handler = webhook.NewHandler(webhook.Options{
		Config: settings, Cluster: source, Log: slog.New(slog.NewJSONHandler(&s.log, nil)),
		Metrics: prometheus.NewRegistry(), Events: &record.FakeRecorder{},
	})
	server := httptest.NewTLSServer(s)
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	entries := registration.Entries(settings, registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: ca})
	for i, entry := range entries {
		if *entry.FailurePolicy != registrationv1.Ignore {
			t.Errorf("in %s mode, %s refuses requests while the guard is down", mode, entry.Name)
		}
		// A review that gets lost must fail the test.
		entries[i].Name, entries[i].FailurePolicy = mode+"."+entry.Name, new(registrationv1.Fail)
	}
	return s, entries
}

func (s *shadow) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	answer := httptest.NewRecorder()
	s.handler.ServeHTTP(answer, r)
	var review admissionv1.AdmissionReview
	if json.Unmarshal(answer.Body.Bytes(), &review) != nil {
		http.Error(w, answer.Body.String(), answer.Code)
		return
	}
	s.answers = append(s.answers, review.Response)
	review.Response = &admissionv1.AdmissionResponse{UID: review.Response.UID, Allowed: true}
	_ = json.NewEncoder(w).Encode(review)
}

// take returns what callers would have seen since the last call, and the audit lines.
func (s *shadow) take(t *testing.T) (result cases.Result, lines []auditLine) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, answer := range s.answers {
		if result.Warnings = append(result.Warnings, answer.Warnings...); !answer.Allowed {
			result.Refusal = "denied: " + answer.Result.String()
		}
	}
	lines, err := guard.Decisions[auditLine](s.log.String())
	testutil.Must(t, err)
	s.answers = nil
	s.log.Reset()
	return result, lines
}

// checkMildModes sends each request once. It wants the API server to accept it, neither mode to refuse it,
// and every denial still on record.
func checkMildModes(t *testing.T, plane *controlplane.ControlPlane, scenes []*cases.Scene) {
	source, err := cluster.New(plane.Config, cluster.Options{})
	testutil.Must(t, err)
	warn, warnEntries := newShadow(t, source, "warn")
	audit, auditEntries := newShadow(t, source, "audit")
	probe := find(t, scenes, failsClosed)
	unregister(t, plane, probe)
	defer unregister(t, plane, probe)
	_, err = plane.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(t.Context(),
		&registrationv1.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: registration.Name}, Webhooks: append(warnEntries, auditEntries...),
		}, metav1.CreateOptions{})
	testutil.Must(t, err)
	testutil.Await(t, "the registration", func(context.Context) error {
		play(t, probe, cases.DryRun)
		warn.take(t)
		_, lines := audit.take(t)
		return testutil.Unless(len(lines) > 0, "no review has arrived")
	})

	each(t, scenes, func(t *testing.T, s *cases.Scene) {
		accepted := play(t, s, cases.DryRun)
		for mode, shadow := range map[string]*shadow{"warn": warn, "audit": audit} {
			result, lines := shadow.take(t)
			if result.Refusal != "" {
				t.Errorf("in %s mode it is %s", mode, result.Refusal)
			}
			if s.Want.Denied() && (len(lines) != 1 || lines[0].Outcome != "would_deny" || lines[0].Mode != mode) {
				t.Errorf("want one would_deny in mode %s, got %+v", mode, lines)
			}
			labelledWarn := s.Want.Outcome == policy.WouldDeny
			switch {
			case mode == "warn" && s.Want.Denied():
				wantText(t, strings.Join(result.Warnings, "\n"), "atmostone would deny this: ", "The safe way")
			case mode == "audit" && !labelledWarn && len(result.Warnings) > 0:
				t.Errorf("audit mode is silent, got %q", result.Warnings)
			}
		}
		wantDenied(t, accepted, false)
	})
}

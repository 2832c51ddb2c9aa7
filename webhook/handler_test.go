package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"

	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/panics"
	"atmostone.io/atmostone/policy"
)

const forceDelete = `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"r1","kind":{"kind":"Pod"},
	"operation":"DELETE","userInfo":{"username":"alice"},"options":{"gracePeriodSeconds":0},"object":null,
	"oldObject":{"metadata":{"name":"pg-0","namespace":"db","uid":"p1","labels":{"atmostone.io/guard":"true"}},"spec":{"nodeName":"n7"}}}}`

// reading is a cluster whose reads the function answers.
func reading(read func(context.Context, policy.Query) ([]metav1.Object, error)) policy.Cluster {
	return readFunc{policy.NewFake(), read}
}

type readFunc struct {
	*policy.Fake
	read func(context.Context, policy.Query) ([]metav1.Object, error)
}

func (f readFunc) Read(ctx context.Context, q policy.Query) ([]metav1.Object, error) {
	return f.read(ctx, q)
}

var silentNode = policy.NewFake(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n7"}})

func newTestHandler(source policy.Cluster) *Handler {
	return NewHandler(Options{
		Config: config.Default(), Cluster: source, Log: slog.New(slog.DiscardHandler),
		Metrics: prometheus.NewRegistry(), Events: &record.FakeRecorder{},
	})
}

func post(body string) *http.Request {
	return httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
}

func serve(h *Handler, r *http.Request) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, r)
	return recorder
}

func ask(t *testing.T, h *Handler, r *http.Request) *admissionv1.AdmissionResponse {
	t.Helper()
	recorder := serve(h, r)
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(recorder.Body.Bytes(), &review); err != nil || review.Response.UID != "r1" {
		t.Fatalf("got %d %s", recorder.Code, recorder.Body)
	}
	return review.Response
}

func TestTheNullObjectOfADeleteIsJudged(t *testing.T) {
	if response := ask(t, newTestHandler(silentNode), post(forceDelete)); response.Allowed || response.Result.Code != http.StatusForbidden {
		t.Errorf("got %+v", response)
	}
}

func TestAFaultIsAnHTTPErrorAndIsCounted(t *testing.T) {
	oversized := forceDelete + strings.Repeat(" ", MaxBodyBytes)
	chunked, cutShort := post(oversized), post(forceDelete)
	chunked.ContentLength = -1
	cutShort.ContentLength++
	for name, tc := range map[string]struct {
		request *http.Request
		status  int
		cause   cause
	}{
		"GET":                 {httptest.NewRequest(http.MethodGet, "/", nil), 405, causeMethod},
		"empty":               {post(""), 400, causeMalformed},
		"no request":          {post(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"}`), 400, causeMalformed},
		"cut short":           {cutShort, 400, causeMalformed},
		"too large":           {post(oversized), 413, causeTooLarge},
		"too large, unstated": {chunked, 413, causeTooLarge},
		"a panic":             {post(strings.Replace(forceDelete, `"namespace":"db",`, "", 1)), 500, causeInternal},
	} {
		h := newTestHandler(reading(func(context.Context, policy.Query) ([]metav1.Object, error) {
			return []metav1.Object{&corev1.Secret{}}, nil
		}))
		if got := serve(h, tc.request); got.Code != tc.status || strings.Contains(got.Body.String(), "allowed") {
			t.Errorf("%s: got %d %s", name, got.Code, got.Body)
		}
		if got := testutil.ToFloat64(h.metrics.reviewErrors.WithLabelValues(string(tc.cause))); got != 1 {
			t.Errorf("%s: counted %v", name, got)
		}
		for _, lane := range h.lanes {
			if !lane.budget.TryAcquire(8 << 20) {
				t.Errorf("%s: its place in a lane was not given back", name)
			}
		}
	}
}

func TestShutdownDoesNotCancelTheReads(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	h := newTestHandler(reading(func(ctx context.Context, _ policy.Query) ([]metav1.Object, error) {
		return nil, ctx.Err()
	}))
	if response := ask(t, h, post(forceDelete).WithContext(ctx)); !response.Allowed {
		t.Errorf("the node is Gone, got %s", response.Result.Message)
	}
}

func TestAForcedEvictionThatCannotBeJudgedIsToldToRetry(t *testing.T) {
	h := newTestHandler(policy.Unreadable(errors.New("down")))
	response := ask(t, h, post(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"r1","operation":"CREATE",
		"kind":{"group":"policy","kind":"Eviction"},"subResource":"eviction","namespace":"db","name":"pg-0",
		"object":{"deleteOptions":{"gracePeriodSeconds":0}}}}`))
	if response.Allowed || response.Result.Code != http.StatusTooManyRequests {
		t.Errorf("got %+v", response)
	}
}

func TestLargeReviewsDoNotHoldUpSmallOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newTestHandler(silentNode)
		stalled, sender := io.Pipe()
		hog := httptest.NewRequest(http.MethodPost, "/", stalled)
		hog.ContentLength = MaxBodyBytes
		go serve(h, hog)
		synctest.Wait()

		ask(t, h, post(forceDelete))
		large := forceDelete + strings.Repeat(" ", 6<<20)
		if got := serve(h, post(large)); got.Code != http.StatusServiceUnavailable {
			t.Errorf("with the lane full, got %d", got.Code)
		}
		sender.Close()
		ask(t, h, post(large))
	})
}

func TestAnEventThatHangsDoesNotHoldUpTheAnswer(t *testing.T) {
	arrived, done := make(chan struct{}, 1), make(chan struct{})
	api := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		select {
		case arrived <- struct{}{}:
		default:
		}
		<-done
	}))
	defer api.Close()
	defer close(done)
	h := newTestHandler(silentNode)
	var err error
	if h.events, err = NewEvents(t.Context(), &rest.Config{Host: api.URL}, DecisionEventsPerSecond); err != nil {
		t.Fatal(err)
	}
	ask(t, h, post(forceDelete))
	<-arrived
	ask(t, h, post(forceDelete))
}

func TestAPanicInAReadIsCountedAndLoosensNothing(t *testing.T) {
	live, err := cluster.New(&rest.Config{Host: "http://api.invalid", Transport: panicking{}}, cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	h, metrics := newTestHandler(live), prometheus.NewRegistry()
	h.readPanics = panics.NewRecorder("read", slog.New(slog.DiscardHandler), metrics)
	response := ask(t, h, post(forceDelete))
	if response.Allowed || !strings.Contains(response.Result.Message, "could not read node n7: internal fault: a bug") {
		t.Errorf("got %+v", response)
	}
	// One for the node, and one for the namespace.
	want := `# HELP atmostone_panics_total Panics that the guard caught and survived.
# TYPE atmostone_panics_total counter
atmostone_panics_total{task="read"} 2
`
	if err := testutil.GatherAndCompare(metrics, strings.NewReader(want)); err != nil {
		t.Error(err)
	}
}

type panicking struct{}

func (panicking) RoundTrip(*http.Request) (*http.Response, error) { panic("a bug") }

func TestAReviewThatOutrunsItsTimeIsAnsweredCautiously(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// In time, this would find the node gone, and admit.
		h := newTestHandler(reading(func(context.Context, policy.Query) ([]metav1.Object, error) {
			time.Sleep(time.Minute)
			return nil, nil
		}))
		start := time.Now()
		response := ask(t, h, post(forceDelete))
		if took := time.Since(start); took > 4*time.Second || response.Allowed || !strings.Contains(response.Result.Message, "could not read node n7") {
			t.Errorf("after %s: %+v", took, response)
		}
		time.Sleep(time.Hour)
	})
}

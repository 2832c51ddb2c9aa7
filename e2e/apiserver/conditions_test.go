package apiserver_test

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/ptr"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/webhook"
	"atmostone.io/atmostone/webhook/registration"
)

// observer is the real handler behind two registrations: the real entries, and one that takes every
// request. It admits everything, and notes what each was sent and what the policy said.
type observer struct {
	mu    sync.Mutex
	calls map[string][]observed
}

type observed struct{ denied, judged bool }

func observe(t *testing.T, plane *controlplane.ControlPlane) *observer {
	source, err := cluster.New(plane.Config, cluster.Options{})
	testutil.Must(t, err)
	handler := webhook.NewHandler(webhook.Options{
		Config: config.Default(), Cluster: source, Log: slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry(), Events: &record.FakeRecorder{},
	})
	o := &observer{calls: map[string][]observed{}}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)))
		var review admissionv1.AdmissionReview
		if err := json.Unmarshal(recorder.Body.Bytes(), &review); err != nil {
			t.Errorf("the handler answered %d %s to %s", recorder.Code, recorder.Body, body)
			return
		}
		o.mu.Lock()
		o.calls[r.URL.Path] = append(o.calls[r.URL.Path], observed{!review.Response.Allowed, review.Response.AuditAnnotations["rule"] != ""})
		o.mu.Unlock()
		review.Response = &admissionv1.AdmissionResponse{UID: review.Response.UID, Allowed: true}
		_ = json.NewEncoder(w).Encode(review)
	}))
	t.Cleanup(server.Close)

	client := registrationv1.WebhookClientConfig{
		URL: ptr.To(server.URL + "/entries"), CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	}
	entries := registration.Entries(config.Default(), client)
	everything := *entries[0].DeepCopy()
	everything.Name, everything.MatchConditions, everything.ClientConfig.URL = "all.example.com", nil, ptr.To(server.URL+"/all")
	everything.Rules, everything.ObjectSelector = nil, nil
	for _, entry := range entries {
		everything.Rules = append(everything.Rules, entry.Rules...)
	}
	_, err = plane.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(t.Context(),
		&registrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "observer"}, Webhooks: append(entries, everything)},
		metav1.CreateOptions{})
	testutil.Must(t, err)
	testutil.Await(t, "the registration", func(ctx context.Context) error {
		_ = guard.Called(ctx, plane)
		return testutil.Unless(len(o.take()["/entries"]) > 0, "no call has arrived")
	})
	return o
}

func (o *observer) take() map[string][]observed {
	o.mu.Lock()
	defer o.mu.Unlock()
	calls := o.calls
	o.calls = map[string][]observed{}
	return calls
}

func TestWhateverThePolicyDeniesGetsPastTheMatchConditions(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	random := rand.New(rand.NewPCG(1, 2))
	rows := stage(t, cluster, "row", cases.All())
	shuffled := stage(t, cluster, "mix", cases.Shuffled(random, 90))
	o := observe(t, cluster)

	denials := 0
	check := func(what string, result cases.Result, err error) {
		calls := o.take()
		// Some combinations are not valid, such as adding a finalizer to a terminating pod.
		if err != nil && !apierrors.IsInvalid(err) || result.Refusal != "" {
			t.Fatalf("%s: %v %s", what, err, result.Refusal)
		}
		wanted, sent := slices.ContainsFunc(calls["/all"], func(c observed) bool { return c.judged }), calls["/entries"]
		if slices.ContainsFunc(calls["/all"], func(c observed) bool { return c.denied }) {
			denials++
		}
		switch {
		case len(sent) > 1:
			t.Errorf("%s: sent %d times", what, len(sent))
		case wanted && (len(sent) == 0 || !sent[0].judged):
			t.Errorf("%s: the policy judges it, and the entries did not send it: %+v", what, calls)
		}
	}
	requests, users := cases.PodRequests(), cases.Users()
	for _, s := range shuffled {
		for _, name := range slices.Sorted(maps.Keys(requests)) {
			user := users[random.IntN(len(users))]
			result, err := s.Try(t.Context(), user, requests[name], cases.DryRun)
			check(fmt.Sprintf("%s by %s on %s", name, user, s.Case.Name), result, err)
		}
	}
	for _, s := range rows {
		result, err := s.Play(t.Context(), cases.DryRun)
		check(s.Case.Name, result, err)
	}
	if denials < 150 {
		t.Errorf("only %d requests were denied, which proves too little", denials)
	}
	// Under Ignore an error in a condition admits the request without a sound.
	for line := range strings.Lines(kubectl(t, cluster, "get", "--raw", "/metrics")) {
		if strings.HasPrefix(line, "apiserver_admission_match_condition_evaluation_errors_total") {
			t.Errorf("a match condition failed: %s", line)
		}
	}
}

func TestOrdinaryLifeNeverCallsTheWebhook(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	scenes := stage(t, cluster, "quiet", pick(t,
		"kubelet reports its status", "Karpenter removes its finalizer", "ephemeral volume deleted in a protected namespace",
		"protected set scaled down by an autoscaler", "protected attachment deleted by the attach controller",
		"ephemeral volume ends", "unbound claim ends", "claim that opts out ends", "claim loses one of two finalizers",
		"released volume deleted by its provisioner", "trashed volume Released by its controller",
		"claim finalizers cleared by a controller", "volume finalizers cleared by a controller", "namespace finalized by its controller",
		"controller removes its finalizer", "phase Failed by the garbage collector", "force of a Deployment's pod", "ordinary set created",
		"spec 0: eviction with a grace period", "force by the pod's own kubelet", "force on a Ready node"))
	g := guard.ForTest(t, cluster, guard.Options{})
	guarded := scenes[len(scenes)-1]
	for _, s := range scenes[:len(scenes)-1] {
		wantDenied(t, play(t, s, cases.Real), false)
	}

	ctx, pods := t.Context(), cluster.Client.CoreV1().Pods("default")
	for _, labels := range []map[string]string{{"app": "web"}, {"statefulset.kubernetes.io/pod-name": "life-0"}} {
		pod, err := pods.Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "life-0", Labels: labels},
			Spec:       corev1.PodSpec{NodeName: "n1", Containers: []corev1.Container{{Name: "app", Image: "localhost/app"}}},
		}, metav1.CreateOptions{})
		testutil.Must(t, err)
		asKubelet := func(args ...string) {
			kubectl(t, cluster, append(args, "--as=system:node:n1", "--as-group=system:masters")...)
		}
		report := func(phase string) {
			asKubelet("patch", "pod", pod.Name, "--subresource=status", "-p", `{"status":{"phase":"`+phase+`"}}`)
		}
		report("Running")
		testutil.Must(t, pods.Delete(ctx, pod.Name, metav1.DeleteOptions{}))
		report("Succeeded")
		asKubelet("delete", "pod", pod.Name, "--force")
	}
	if calls := metrics(t, g).Sum("atmostone_reviews_total", nil); calls != 0 {
		t.Errorf("the webhook was called %v times, want 0", calls)
	}
	play(t, guarded, cases.Real)
	if calls := metrics(t, g).Sum("atmostone_reviews_total", nil); calls != 1 {
		t.Errorf("after one guarded request the webhook was called %v times", calls)
	}
}

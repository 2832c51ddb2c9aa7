package server

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// superseded starts the line of a force delete's call whose answer the API server dropped. The outcome follows.
const superseded = `"msg":"superseded","rule":"force-delete","outcome":`

func acknowledge(ctx context.Context, client corev1client.PodInterface, name string) error {
	_, err := client.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata":{"annotations":{"ack-at-most-one-risk":"true"}}}`),
		metav1.PatchOptions{FieldManager: "kubectl-annotate"})
	return err
}

// trail is what some replicas have recorded between them.
type trail struct {
	// Lines are the decisions in the log, by outcome and reason.
	Lines              map[string]int
	Overrides, Denials int
}

func trailOf(t *testing.T, replicas ...*replica) (all trail, log string) {
	t.Helper()
	all.Lines = map[string]int{}
	for _, r := range replicas {
		g := guard.Attach(cluster, r.Process, strings.TrimPrefix(r.statusURL, "http://"))
		metrics, err := g.Metrics(t.Context())
		testutil.Must(t, err)
		all.Overrides += int(metrics.Sum("atmostone_overrides_total", nil))
		all.Denials += int(metrics.Sum("atmostone_decisions_total", guard.Labels{"outcome": "deny"}))
		log += g.Logs()
	}
	lines, err := guard.Decisions[struct{ Outcome, Reason string }](log)
	testutil.Must(t, err)
	for _, line := range lines {
		all.Lines[line.Outcome+" "+line.Reason]++
	}
	return all, log
}

func TestTwoReplicasRecordEachAcknowledgedDeleteOnce(t *testing.T) {
	const round = 150
	i := install(t, "")
	replicas := []*replica{i.start(t), i.start(t)}
	awaitCalled(t)
	client, sent := podsAs(t, "alice", newWorkload(t)), 0

	// A round in which the API server's cache never lags would show nothing.
	testutil.Await(t, "a call that the API server repeats", func(context.Context) error {
		testutil.InParallel(t, 32, round, func(n int) error {
			ctx, name := t.Context(), fmt.Sprint("pg-", sent+n)
			if err := createMember(ctx, client, name); err != nil {
				return err
			}
			if err := acknowledge(ctx, client, name); err != nil {
				return err
			}
			return force(ctx, client, name)
		})
		sent += round
		got, log := trailOf(t, replicas...)
		want := trail{Lines: map[string]int{"admit ack_set": sent, "warn acknowledged": sent}, Overrides: sent}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
		return testutil.Unless(strings.Contains(log, superseded+`"warn"`), "none in %d deletes", sent)
	})
	for _, r := range replicas {
		if r.metric(t, "atmostone_reviews_total", nil) == 0 {
			t.Errorf("%s was never called", r.address)
		}
	}
}

// The pod is acknowledged while the guard reads its node, so the denial is of an old version, as when the cache lags.
func TestADenialThatTheAPIServerDropsIsNotCounted(t *testing.T) {
	namespace := newWorkload(t)
	client, kubelet := podsAs(t, "alice", namespace), podsAs(t, "system:node:"+silentNode, namespace)
	var once sync.Once
	r := install(t, "").start(t, "--kubeconfig="+observedKubeconfig(t, func(r *http.Request) {
		if r.URL.Path == "/api/v1/nodes/"+silentNode {
			once.Do(func() {
				if err := acknowledge(r.Context(), kubelet, "pg-0"); err != nil { // The guard is not asked about a pod's own kubelet.
					t.Error(err)
				}
			})
		}
	}))
	awaitCalled(t)
	testutil.Must(t, createMember(t.Context(), client, "pg-0"))
	testutil.Await(t, "the API server to cache the pod", func(ctx context.Context) error {
		_, err := client.Get(ctx, "pg-0", metav1.GetOptions{ResourceVersion: "0"})
		return err
	})

	testutil.Must(t, force(t.Context(), client, "pg-0"))
	got, log := trailOf(t, r)
	if diff := cmp.Diff(trail{Lines: map[string]int{"warn acknowledged": 1}, Overrides: 1}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if !strings.Contains(log, superseded+`"deny"`) {
		t.Error("the denial left no line")
	}
}

// observedKubeconfig leads to the API server through a proxy, which calls before ahead of each request.
func observedKubeconfig(t *testing.T, before func(*http.Request)) (path string) {
	t.Helper()
	proxy, err := cluster.NewProxy(func(w http.ResponseWriter, r *http.Request, forward http.HandlerFunc) {
		before(r)
		forward(w, r)
	})
	testutil.Must(t, err)
	t.Cleanup(proxy.Close)
	return proxy.Kubeconfig
}

// objector is another webhook. It has no server, so it fails a request that the guard has admitted.
const objector = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: objector}
webhooks:
  - name: objector.example.com
    clientConfig: {service: {namespace: default, name: objector}}
    rules: [{operations: [DELETE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
    objectSelector: {matchLabels: {atmostone.io/guard: "true"}}
    sideEffects: None
    admissionReviewVersions: [v1]
`

func TestEachTryOfADeleteIsRecorded(t *testing.T) {
	r := install(t, "").start(t)
	awaitCalled(t)
	client := podsAs(t, "alice", newWorkload(t))
	testutil.Must(t, createMember(t.Context(), client, "pg-0"))
	if err := force(t.Context(), client, "pg-0"); err == nil || !guard.Refused(err.Error()) {
		t.Fatalf("got %v, want a refusal", err)
	}
	if got, _ := trailOf(t, r); got.Denials != 1 {
		t.Errorf("%d denials are counted, want 1", got.Denials)
	}
	testutil.Must(t, acknowledge(t.Context(), client, "pg-0"))

	_, err := cluster.Apply(t.Context(), objector)
	testutil.Must(t, err)
	remove := func() {
		_, err := cluster.Kubectl(context.Background(), "delete", "validatingwebhookconfiguration", "objector", "--ignore-not-found")
		testutil.Must(t, err)
	}
	t.Cleanup(remove)
	testutil.Await(t, "the other webhook", func(ctx context.Context) error {
		err := client.Delete(ctx, "pg-0", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
		return testutil.Unless(strings.Contains(fmt.Sprint(err), "objector"), "a dry run got %v", err)
	})
	tries := 0
	testutil.Await(t, "the delete to succeed", func(ctx context.Context) error {
		if tries++; tries == 3 {
			remove()
		}
		return force(ctx, client, "pg-0")
	})

	got, _ := trailOf(t, r)
	want := trail{Lines: map[string]int{"deny forced": 1, "admit ack_set": 1, "warn acknowledged": tries}, Overrides: tries, Denials: 1}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

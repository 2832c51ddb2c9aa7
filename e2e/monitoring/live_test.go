//go:build e2e

package monitoring

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// The guard may do everything but read nodes, so each decision has a failed read, and no release can be followed.
const scene = `
apiVersion: v1
kind: List
items:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: guard}
    rules:
      - {apiGroups: [admissionregistration.k8s.io, apps, coordination.k8s.io], resources: ["*"], verbs: ["*"]}
      - {apiGroups: [""], resources: [pods, namespaces, configmaps, events, persistentvolumes], verbs: ["*"]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: guard}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: guard}
    subjects: [{kind: User, name: guard}]
  - {apiVersion: v1, kind: Namespace, metadata: {name: trial, labels: {atmostone.io/mode: audit}}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: warned, labels: {atmostone.io/mode: warn}}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data, namespace: default}
    spec: {volumeName: data, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

const member = `
apiVersion: v1
kind: Pod
metadata: {name: db-0, labels: {atmostone.io/guard: "true"}}
spec: {nodeName: n1, containers: [{name: db, image: db}]}
`

func TestARealPrometheus(t *testing.T) {
	cluster := controlplane.ForTest(t, controlplane.Options{})
	_, err := cluster.Apply(t.Context(), scene)
	testutil.Must(t, err)
	for _, namespace := range []string{"default", "trial", "warned"} {
		_, err := cluster.Apply(t.Context(), member, "--namespace", namespace)
		testutil.Must(t, err)
	}
	identity, err := cluster.NewIdentity("guard")
	testutil.Must(t, err)
	options := guard.Options{Kubeconfig: identity.Kubeconfig, Config: "rules: {fence: warn}"}

	guard.ForTest(t, cluster, options).Kill()
	failCalls(t, cluster)
	g := guard.ForTest(t, cluster, options)
	p := startPrometheus(t, cluster, g)
	provokeDecisions(t, cluster)
	sendMalformedReview(t, g)

	t.Run("fires the alerts for what happened, and no others", func(t *testing.T) {
		want := []string{
			"AtmostoneClaimsWaiting", "AtmostoneControllerDenied", "AtmostoneDenialsPilingUp", "AtmostoneFailingOpen",
			"AtmostoneHistoryFailing", "AtmostoneOverrideUsed", "AtmostoneReadsFailing",
		}
		testutil.Await(t, "the alerts", func(ctx context.Context) error {
			active, err := p.query(ctx, "ALERTS")
			if err != nil {
				return err
			}
			var got []string
			for _, a := range active {
				got = append(got, string(a.Metric["alertname"]))
			}
			if diff := cmp.Diff(want, distinct(got)); diff != "" {
				return fmt.Errorf("pending or firing (-want +got):\n%s", diff)
			}
			return nil
		})
	})

	t.Run("has every series and label that a query names", func(t *testing.T) {
		queries := slices.Concat(dashboardQueries(t), docQueries(t, "rollout.md"), docQueries(t, "monitoring.md"))
		for _, a := range alerts(t) {
			queries = append(queries, query(a.Expr))
		}
		testutil.Await(t, "the series", func(ctx context.Context) error {
			for _, q := range queries {
				if err := p.knows(ctx, q); err != nil {
					return fmt.Errorf("%w, in\n%s", err, q)
				}
			}
			return nil
		})
	})

	t.Run("has data for every panel of the dashboard", func(t *testing.T) {
		for _, q := range dashboardQueries(t) {
			testutil.Await(t, "data", func(ctx context.Context) error { return p.hasData(ctx, q) })
		}
	})

	t.Run("scrapes exactly the metrics that the docs list", func(t *testing.T) {
		scrape, err := cluster.Get(t.Context(), "http://"+g.MetricsAddress+"/metrics")
		testutil.Must(t, err)
		exported := captures(`(?m)^# TYPE (atmostone_\w+ \w+)$`, scrape)
		table := strings.NewReplacer("` | ", " ").Replace(read(t, docsDir+"monitoring.md"))
		if diff := cmp.Diff(exported, captures("(?m)^\\| `(atmostone_\\w+ \\w+)", table)); diff != "" {
			t.Errorf("metrics and their types (-exported +in docs/monitoring.md):\n%s", diff)
		}
	})
}

// failCalls makes the API server count a call that failed open, and two that failed closed.
func failCalls(t *testing.T, cluster *controlplane.ControlPlane) {
	t.Helper()
	if guard.Called(t.Context(), cluster) == nil {
		t.Fatal("a killed guard answered")
	}
	_, err := cluster.Kubectl(t.Context(), "delete", "pvc", "data", "--wait=false")
	testutil.Must(t, err)
	for _, request := range []string{"delete pod db-0 --force", `patch pvc data -p {"metadata":{"finalizers":null}}`} {
		if out, _ := cluster.Kubectl(t.Context(), strings.Fields(request)...); !strings.Contains(out, "failed calling webhook") {
			t.Fatalf("with the guard down, %s gave:\n%s", request, out)
		}
	}
}

func provokeDecisions(t *testing.T, cluster *controlplane.ControlPlane) {
	t.Helper()
	forceDelete := func(wantRefused bool, args ...string) {
		t.Helper()
		out, err := cluster.Kubectl(t.Context(), append([]string{"delete", "pod", "db-0", "--force"}, args...)...)
		if wantRefused != guard.Refused(out) || !wantRefused && err != nil {
			t.Fatalf("a force delete with %q: refused should be %t, and kubectl said:\n%s", args, wantRefused, out)
		}
	}
	for range 10 {
		forceDelete(true)
	}
	forceDelete(true, "--as", "system:serviceaccount:tools:reaper", "--as-group", "system:masters")
	forceDelete(false, "--namespace", "trial")
	forceDelete(false, "--namespace", "warned")
	_, err := cluster.Kubectl(t.Context(), "annotate", "pod", "db-0", "ack-at-most-one-risk=true")
	testutil.Must(t, err)
	forceDelete(false)
}

func sendMalformedReview(t *testing.T, g *guard.Guard) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	url, err := g.URL(t.Context())
	testutil.Must(t, err)
	response, err := client.Post(url, "application/json", strings.NewReader("{"))
	testutil.Must(t, err)
	testutil.Must(t, response.Body.Close())
}

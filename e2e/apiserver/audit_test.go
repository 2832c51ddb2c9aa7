package apiserver_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy"
)

const auditPods = `{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
	"rules": [{"level": "Metadata", "namespaces": ["audit-000"], "resources": [{"group": "", "resources": ["pods"]}]}]}`

// checkAuditTrail needs the policy auditPods.
func checkAuditTrail(t *testing.T, cluster *controlplane.ControlPlane) {
	scenes := stage(t, cluster, "audit", pick(t, "finalizers cleared by a merge patch", "eviction with grace 0", "Ready Node deleted"))
	held, evicted, node := scenes[0], scenes[1], scenes[2]
	g := guard.ForTest(t, cluster, guard.Options{})
	tail := &auditTail{guard: g}
	pod, err := cluster.Client.CoreV1().Pods(held.Name).Get(t.Context(), "pg-0", metav1.GetOptions{})
	testutil.Must(t, err)

	// Events go out in order, so this one would arrive before those that the test waits for.
	play(t, evicted, cases.DryRun)
	tail.next(t)
	const reason = "INC-7: \"off\"\n{\"msg\":\"decision\"} \x1b[2J %s"
	play(t, held, cases.Real)
	kubectl(t, cluster, "-n", held.Name, "annotate", "pod", "pg-0", "ack-at-most-one-risk=true", "atmostone.io/ack-reason="+reason)
	result := play(t, held, cases.Real)

	t.Run("log", func(t *testing.T) {
		denied := auditLine{Rule: "finalizer", Outcome: "deny", Reason: "finalizer_removed", Mode: "enforce", User: "alice", Caller: "person"}
		denied.Object.Kind, denied.Object.Namespace, denied.Object.Name, denied.Object.UID = "Pod", held.Name, "pg-0", string(pod.UID)
		set := denied
		set.Rule, set.Outcome, set.Reason, set.User, set.SetsAcknowledgement = "acknowledgement", "admit", "ack_set", "admin", true
		set.Acknowledgement.State, set.Acknowledgement.Reason = "valid", reason
		denied.Node.Name, denied.Node.State, denied.Node.ProviderID = held.Name, "Unreachable", "aws:///eu-west-1a/i-0abc"
		denied.Witness, denied.Acknowledgement.State, denied.RemovedFinalizers = "not_asked", "absent", []string{"example.com/cleanup"}
		overridden := denied
		overridden.Outcome, overridden.Reason, overridden.Acknowledgement = "warn", "acknowledged", set.Acknowledgement
		if diff := cmp.Diff([]auditLine{denied, set, overridden}, tail.next(t)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		if strings.Contains(g.Logs()+result.Text(), "\x1b") {
			t.Error("an escape character got through")
		}
	})
	t.Run("metrics", func(t *testing.T) {
		m := metrics(t, g)
		for _, series := range []struct {
			name   string
			labels guard.Labels
			want   float64
		}{
			{"atmostone_decisions_total", nil, 4},
			{"atmostone_decisions_total", guard.Labels{"rule": "force-delete", "outcome": "deny", "reason": "forced", "node_state": "Unreachable", "dry_run": "true"}, 1},
			{"atmostone_decisions_total", guard.Labels{"rule": "acknowledgement", "node_state": "none", "dry_run": "false"}, 1},
			{"atmostone_decision_duration_seconds_count", guard.Labels{"rule": "finalizer"}, 2},
			{"atmostone_overrides_total", nil, 1},
			{"atmostone_automation_denials_total", nil, 0},
		} {
			if got := m.Sum(series.name, series.labels); got != series.want {
				t.Errorf("%s%v = %v, want %v", series.name, series.labels, got, series.want)
			}
		}
		for _, sample := range m {
			if text := sample.Metric.String(); strings.Contains(text, "alice") || strings.Contains(text, "audit-0") || strings.Contains(text, "pg-0") {
				t.Errorf("a name is in a label: %s", text)
			}
		}
	})
	t.Run("events", func(t *testing.T) {
		play(t, node, cases.Real)
		var events []corev1.Event
		testutil.Await(t, "the Node's Event", func(ctx context.Context) error {
			list, err := cluster.Client.CoreV1().Events("").List(ctx, metav1.ListOptions{})
			testutil.Must(t, err)
			events = slices.DeleteFunc(list.Items, func(e corev1.Event) bool {
				about := e.InvolvedObject
				return e.Source.Component != "atmostone" || !strings.HasPrefix(about.Namespace+about.Name, "audit-")
			})
			found := slices.ContainsFunc(events, func(e corev1.Event) bool { return e.InvolvedObject.Kind == "Node" })
			return testutil.Unless(found, "%d Events, none about a Node", len(events))
		})
		var got []string
		for _, event := range events {
			got = append(got, event.InvolvedObject.Name+" "+event.Reason)
			if event.Reason == "Overridden" {
				wantText(t, event.Message, "finalizer, by alice: ", `Reason given: INC-7: "off"\n{"msg":"decision"} \x1b[2J %s`)
			}
		}
		if diff := cmp.Diff([]string{"pg-0 Denied", "pg-0 Acknowledged", "pg-0 Overridden", node.Name + " Denied"}, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
	t.Run("annotations in the API server's log", func(t *testing.T) {
		testutil.Await(t, "both decisions", func(context.Context) error {
			log, err := os.ReadFile(cluster.AuditLog)
			testutil.Must(t, err)
			for _, part := range []string{
				`"force-delete.atmostone.io/outcome":"deny"`, `"force-delete.atmostone.io/node-state":"Unreachable"`,
				`"force-delete.open.atmostone.io/reason":"acknowledged"`, `"force-delete.open.atmostone.io/acknowledgement-reason":"INC-7`,
			} {
				if !strings.Contains(string(log), part) {
					return fmt.Errorf("the log lacks %s", part)
				}
			}
			return nil
		})
	})
}

func checkTokens(t *testing.T, cluster *controlplane.ControlPlane) {
	name := stage(t, cluster, "token", pick(t, "force on an Unreachable node"))[0].Name
	guard.ForTest(t, cluster, guard.Options{Config: "mode: audit"})
	client := cluster.Client.CoreV1().RESTClient()
	for asks, dryRun := range map[bool][]string{true: policy.DryRunForDigest(), false: {metav1.DryRunAll}} {
		for verb, request := range map[string]*rest.Request{
			"delete": client.Delete().Namespace(name).Resource("pods").Name("pg-0").
				Body(&metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), DryRun: dryRun}),
			"patch": client.Patch(types.MergePatchType).Resource("nodes").Name(name).
				VersionedParams(&metav1.PatchOptions{DryRun: dryRun}, scheme.ParameterCodec).
				Body([]byte(`{"spec":{"taints":[{"key":"node.kubernetes.io/out-of-service","effect":"NoExecute"}]}}`)),
		} {
			result := request.WarningHandler(rest.NoWarnings{}).Do(t.Context())
			warnings := fmt.Sprint(result.Warnings())
			if result.Error() != nil || strings.Contains(warnings, "atmostone.io/observed=condition,silent,") != asks {
				t.Errorf("%s with dryRun %v: got %s, %v", verb, dryRun, warnings, result.Error())
			}
		}
	}
}

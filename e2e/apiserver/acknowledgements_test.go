package apiserver_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// Nothing can backdate an object's creation, so this test waits for its acknowledgements to expire.
func checkAcknowledgementAge(t *testing.T, cluster *controlplane.ControlPlane) {
	const lifetime = 20 * time.Second
	const pod, claim, namespace = "force on an Unreachable node", "claim of a running member deleted", "namespace with another claim deleted"
	const ackPod, ackClaim, ackNamespace = "kubectl annotate pod pg-0 ack-at-most-one-risk=true", "kubectl annotate pvc data-pg-0 ack-data-loss-risk=true",
		"kubectl annotate namespace $ns ack-data-loss-risk=true"
	const clearManagers = `kubectl patch pod pg-0 --type=merge -p '{"metadata":{"managedFields":[{}]}}'`
	sync := func(commit, annotations string) string {
		return `printf -- '---\n{apiVersion: v1, kind: Namespace, metadata: {name: $ns, labels: {commit: ` + commit + `}, annotations: {ack-data-loss-risk: "true"` +
			annotations + `}}}' | kubectl apply --server-side --field-manager=kustomize-controller -f -`
	}
	const asPipeline = "--as=system:serviceaccount:ci:deployer --as-group=system:masters"
	const farAhead = `, atmostone.io/ack-time: "2999-01-01T00:00:00Z"`
	rows := []struct {
		name, scene string
		// before runs at the start, and later once the lifetime has passed. The guard says this of later.
		before, later, says string
		counts              bool
	}{
		{name: "a plain annotation on an old pod", scene: pod, later: ackPod, counts: true},
		{name: "another annotation", scene: claim, before: ackClaim, later: "kubectl annotate pvc data-pg-0 note=x"},
		{name: "another annotation that comes and goes", scene: claim, before: ackClaim,
			later: "kubectl annotate pvc data-pg-0 note=x && ! kubectl annotate pvc data-pg-0 note-", says: "would make it count again"},
		{name: "the same from a pipeline", scene: claim, before: ackClaim,
			later: "kubectl annotate pvc data-pg-0 note=x && ! kubectl annotate pvc data-pg-0 note- " + asPipeline, says: "would make it count again"},
		{name: "the same where another rule has something to say", scene: claim, says: "would make it count again",
			before: ackClaim + " && kubectl label pvc data-pg-0 atmostone.io/protect=true",
			later: `kubectl annotate pvc data-pg-0 note=x && ! kubectl patch pvc data-pg-0 --field-manager=kubectl-annotate ` +
				`-p '{"metadata":{"annotations":{"note":null},"labels":{"atmostone.io/protect":null}}}'`},
		{name: "a controller that removes that annotation is not refused", scene: pod, before: ackPod + " note=x", later: `kubectl annotate pod pg-0 note- --field-manager=operator ` + asPipeline},
		{name: "the other risk's acknowledgement", scene: namespace, before: ackNamespace, later: "kubectl annotate namespace $ns ack-at-most-one-risk=true"},
		{name: "a sync that changes a label", scene: namespace, before: sync("a", ""), later: sync("b", "")},
		{name: "the same, dated far ahead", scene: namespace, before: sync("a", farAhead), later: sync("b", farAhead)},
		{name: "no managedFields", scene: pod, before: ackPod + " && " + clearManagers},
		{name: "a new reason", scene: pod, before: ackPod, later: ackPod + " atmostone.io/ack-reason=INC-8", counts: true},
		{name: "a plain annotation beside an older one", scene: pod, before: "kubectl annotate pod pg-0 note=x", later: ackPod, says: "To make it count: "},
		{name: "one on a terminating namespace", scene: claim, before: "kubectl delete namespace $ns --wait=false && sleep 2 && " + ackNamespace},
		{name: "the same, beside another annotation", scene: claim, before: "kubectl delete namespace $ns --wait=false && sleep 2 && " + ackNamespace + " note=x"},
		{name: "one that was valid at the namespace's delete", scene: claim, before: ackNamespace + " && kubectl delete namespace $ns --wait=false", counts: true},
	}
	shell := func(t *testing.T, s *cases.Scene, script string) string {
		t.Helper()
		output, err := paste(t, cluster, s.Expand(strings.ReplaceAll(script, "kubectl ", "kubectl -n $ns ")))
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
		return output
	}
	var scenes []*cases.Scene
	for i, row := range rows {
		scenes = append(scenes, stage(t, cluster, fmt.Sprint("ack-", i), pick(t, row.scene))[0])
		shell(t, scenes[i], row.before)
	}
	expired := time.After(lifetime + time.Second)
	guard.ForTest(t, cluster, guard.Options{Config: fmt.Sprint("acknowledgementTTL: ", lifetime)})
	<-expired

	for i, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			wantText(t, shell(t, scenes[i], row.later), row.says)
			result := play(t, scenes[i], cases.DryRun)
			wantDenied(t, result, !row.counts)
			_, override := commands(result.Refusal)
			output, err := paste(t, cluster, strings.Join(override, " && "))
			testutil.Must(t, testutil.Unless(err == nil, "%q: %v\n%s", override, err, output))
			wantDenied(t, play(t, scenes[i], cases.DryRun), false)
		})
	}
}

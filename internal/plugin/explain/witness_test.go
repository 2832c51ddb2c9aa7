package explain

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// The scripts in e2e/plugin have no machine for the witness to dial, so its answers are given here.
func explainHeard(t *testing.T, told []machine.Observation, replies map[string]kube.Reply, taints ...corev1.Taint) *Report {
	t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n7"}, Spec: corev1.NodeSpec{Taints: taints}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "192.0.2.7"}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = 10250
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "pg-0", Labels: map[string]string{"atmostone.io/guard": "true"}},
		Spec:       corev1.PodSpec{NodeName: node.Name},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning},
	}
	s := situation{object: node, guard: kube.Guard{Config: config.Default()}, told: told, replies: replies}
	s.view = policy.NewView(t.Context(), serverObservations{policy.NewFake(node, pod), &told}, time.Now())
	d := s.explain()
	d.finishSteps(func([]runbook.Right) []runbook.Right { return nil })
	return &d.Report
}

func answered() []machine.Observation {
	return []machine.Observation{{Source: machine.Witness, Reading: machine.Up, At: time.Now()}}
}

func TestAMachineThatAnswersIsSaidToBeUp(t *testing.T) {
	var got strings.Builder
	denied := kube.Reply{
		Err:    errors.New(`admission webhook "node.open.atmostone.io" denied the request: no`),
		Digest: policy.Digest{Rule: policy.RuleNode, Outcome: policy.Deny, Acknowledged: policy.Warn},
	}
	explainHeard(t, answered(), map[string]kube.Reply{"delete node n7": denied, "taint node n7 out-of-service": denied}).Print(output.New(&got))
	want := `n7 is unreachable, and holds 1 stateful pod that may still be running.
Kubernetes replaces such a pod only once it knows that the old one has stopped.
The machine answered a connection just now, so its containers are probably running.

EVIDENCE         STATE                     AGE
node n7          Unreachable
kubelet's port   the machine answered      0s
pod db/pg-0      Running, a stateful pod

IF YOU                         ATMOSTONE   ONCE ACKNOWLEDGED
delete node n7                 denies      admits, and warns
taint node n7 out-of-service   denies      admits, and warns

Next steps, safest first:
1. The machine is up, so fix or restart its kubelet, which then carries on by itself:
     kubectl describe node n7
2. Or power off n7, and then let Kubernetes move its pods and volumes:
     kubectl atmostone release node/n7
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestAReleasedMachineThatAnswersMustBePoweredOff(t *testing.T) {
	report := explainHeard(t, answered(), nil, machine.OutOfService())
	if got := report.Steps[0].Text; !strings.HasPrefix(got, "Power off n7 now.") {
		t.Errorf("the first step is %q", got)
	}
	if got := report.Answers[0]; got.Basis != Computed || got.Outcome != policy.Warn {
		t.Errorf("the guard warns of this delete, and the answer is %+v", got)
	}
}

// A census that may not list Leases takes a node for Ready that has only just gone silent.
func TestANodeIsNotAmongItsOwnOthers(t *testing.T) {
	ready := kube.Resident{Machine: machine.Machine{State: machine.Ready}}
	census := &kube.Census{Nodes: map[string]kube.Resident{"n5": ready, "n6": ready, "n7": ready}}
	if _, text := explainAmong(t, situation{object: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n7"}}, census: census}); !strings.Contains(text, " 2 of 2 Ready") {
		t.Error(text)
	}
}

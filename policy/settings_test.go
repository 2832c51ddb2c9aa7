package policy_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
)

func annotated[T metav1.Object](object T, key, value string) T {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = value
	object.SetAnnotations(annotations)
	return object
}

func TestEveryDenialEndsWithTheContactAndHasAPlaceForAReason(t *testing.T) {
	config := defaults()
	config.Contact, config.RequireReason = "#storage\n  kubectl delete ns db", true
	offered := map[policy.Rule]int{}
	for rule, examples := range examples() {
		for _, e := range examples {
			d := e.world.decideTwice(t, config, e.request)
			lines := d.Runbook.Lines()
			if ends := lines[len(lines)-1] == `For help: #storage\n  kubectl delete ns db`; ends != (d.Outcome <= policy.WouldDeny) {
				t.Errorf("%s: %s, and it ends with %q", e.name, d.Outcome, lines[len(lines)-1])
			}
			for _, line := range lines {
				if strings.Contains(line, "-risk=true") {
					if offered[rule]++; !strings.HasSuffix(line, "-risk=true 'atmostone.io/ack-reason=why this is safe'") {
						t.Errorf("%s: no place for a reason in %q", e.name, line)
					}
				}
			}
		}
	}
	if len(offered) < 5 {
		t.Errorf("only these rules offered an acknowledgement: %v", offered)
	}
}

func TestAReasonCanBeRequired(t *testing.T) {
	strict := defaults()
	strict.RequireReason = true
	for reason, want := range map[string]policy.Outcome{"": policy.Deny, " \t": policy.Deny, policy.ReasonPlaceholder: policy.Deny, "INC-7": policy.Warn} {
		protected := func() *corev1.Namespace {
			return namespace(func(n *corev1.Namespace) { n.Labels = map[string]string{disks.ProtectLabel: "true"} })
		}
		holding := func(objects ...metav1.Object) world {
			return world{objects: append(objects, volume()), slimLists: true}
		}
		disk := annotated(justAcked(claim()), policy.AckReasonKey, reason)
		shared := annotated(ackedWith(protected(), policy.DataLoss.Key(), "kubectl", 0), policy.AckReasonKey, reason)
		for _, e := range []example{
			{name: "pod", world: with(silentNode()), request: force(annotated(justAcked(pod()), policy.AckReasonKey, reason))},
			{name: "the pod's Node", world: with(annotated(justAcked(silentNode()), policy.AckReasonKey, reason)), request: force(pod())},
			{name: "in the request", world: with(), request: create(annotated(justAcked(set(templateZero)), policy.AckReasonKey, reason))},
			{name: "claim", world: holding(protected()), request: remove(disk)},
			{name: "listed claim", world: holding(disk), request: remove(protected())},
			{name: "the claim's namespace", world: holding(shared), request: remove(claim())},
			{name: "the namespace of a claim with a bare one", world: holding(shared), request: remove(justAcked(claim()))},
		} {
			if d := e.world.decideTwice(t, strict, e.request); outcome(d) != want {
				t.Errorf("%s with the reason %q: want %s, got %+v", e.name, reason, want, d)
			}
			if d := e.world.decide(defaults(), e.request); outcome(d) != policy.Warn {
				t.Errorf("%s with the reason %q: by default, got %+v", e.name, reason, d)
			}
		}
	}
}

func TestATaintCarriesOnlyItsOwnReason(t *testing.T) {
	released := func(n *corev1.Node, at string) *corev1.Node {
		return annotated(annotated(n, policy.ReleasedKey, at), policy.ReleaseReasonKey, "off at the BMC")
	}
	acknowledged := func(n *corev1.Node, age time.Duration) *corev1.Node {
		return annotated(acked(n, "kubectl", age), policy.AckReasonKey, "false alarm")
	}
	for name, tc := range map[string]struct {
		old, next *corev1.Node
		want      string
	}{
		"given":                   {silentNode(), released(silentNode(tainted), "1"), "off at the BMC"},
		"given again":             {released(silentNode(), "1"), released(silentNode(tainted), "2"), "off at the BMC"},
		"left behind":             {released(silentNode(), "1"), released(silentNode(tainted), "1"), ""},
		"acknowledged":            {acknowledged(silentNode(), 0), acknowledged(silentNode(tainted), 0), "false alarm"},
		"acknowledged a year ago": {acknowledged(silentNode(), 9000*time.Hour), acknowledged(silentNode(tainted), 9000*time.Hour), ""},
	} {
		if got := with(pod()).decideTwice(t, defaults(), update(tc.old, tc.next)).Acknowledgement.Reason; got != tc.want {
			t.Errorf("%s: want %q, got %q", name, tc.want, got)
		}
	}
}

package policy_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

var refresh = flag.Bool("update", false, "rewrite testdata with what the rules say now")

type example struct {
	name    string
	world   world
	request policy.Request
	want    policy.Outcome
}

func examples() map[policy.Rule][]example {
	silent, ready := with(silentNode(), pod()), with(readyNode(), lease(time.Second), pod())
	finalized := func(o metav1.Object, finalizers ...string) metav1.Object { o.SetFinalizers(finalizers); return o }
	zones := with(pod(pending), claim(), volume())
	for i, zone := range strings.Split("aaabbbbbcccc", "") {
		zones.objects = append(zones.objects, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), Labels: map[string]string{zoneLabel: zone}}})
	}
	stuck := namespace(func(n *corev1.Namespace) {
		n.Spec.Finalizers = []corev1.FinalizerName{corev1.FinalizerKubernetes}
		n.Status.Conditions = []corev1.NamespaceCondition{
			{Type: corev1.NamespaceDeletionContentFailure, Status: corev1.ConditionFalse, Message: "All content successfully deleted"},
			{Type: corev1.NamespaceFinalizersRemaining, Status: corev1.ConditionTrue, Message: "Some content in the namespace has " +
				"finalizers remaining: example.com/x in 2 resource instances, service.k8s.aws/resources in 1 resource instances"},
		}
	})
	inMode := func(mode string) world {
		return world{objects: []metav1.Object{silentNode(), namespace(func(n *corev1.Namespace) { n.Labels = map[string]string{policy.ModeLabel: mode} })}}
	}
	return map[policy.Rule][]example{
		policy.RuleForceDelete: {
			{"unreachable", silent, force(pod()), policy.Deny},
			{"unreachable, acknowledged", silent, force(justAcked(pod())), policy.Warn},
			{"unreachable, expired", silent, force(acked(pod(), "kubectl-annotate", 2*time.Hour)), policy.Deny},
			{"unreachable, inherited", silent, force(acked(pod(), "kube-controller-manager", 0)), policy.Deny},
			{"unreachable, expired on the Node", with(acked(silentNode(), "kubectl", 900*time.Hour)), force(pod()), policy.Deny},
			{"tainted, and still reads Ready", with(readyNode(tainted), lease(45*time.Second)), force(pod()), policy.Deny},
			{"the witness gets an answer", silent.hearing(machine.Up), force(pod()), policy.Deny},
			{"the witness gets an answer, acknowledged", silent.hearing(machine.Up), force(justAcked(pod())), policy.Warn},
			{"the witness gets none", silent.hearing(machine.Silent), force(pod()), policy.Deny},
			{"fenced", with(silentNode(tainted)), force(pod()), policy.Admit},
			{"fenced, but the witness gets an answer", with(silentNode(tainted)).hearing(machine.Up), force(pod()), policy.Warn},
			{"unreadable", silent.failing(kinds.Node.One), force(pod()), policy.Deny},
			{"ready", ready, force(justAcked(pod())), policy.Deny},
			{"ready, just short of overdue", ready, force(justAcked(pod(terminating(30, 30*time.Second)))), policy.Deny},
			{"ready, overdue", ready, force(pod(terminating(30, 31*time.Second))), policy.Deny},
			{"spec 0, ready", ready, remove(pod(specZero)), policy.Warn},
			{"spec 0, by a controller", silent, by(controller, remove(pod(specZero))), policy.Deny},
			{"the namespace is gone", world{objects: []metav1.Object{silentNode()}}, force(pod()), policy.Deny},
			{"eviction of a pod that cannot be read", silent.failing(kinds.Pod.One), evict(nil), policy.Warn},
			{"the same, with grace 0", silent.failing(kinds.Pod.One), evict(zero), policy.Deny},
			{"eviction, ready", ready, evict(zero), policy.Deny},
			{"acknowledged, with a volume attached", with(silentNode(func(n *corev1.Node) {
				n.Status.VolumesAttached = []corev1.AttachedVolume{{Name: "vol-0abc"}}
			})), force(justAcked(pod())), policy.Warn},
			{"labels and finalizers", ready, update(pod(held), pod(unlabelled)), policy.Deny},
			{"phase, by what looks like a program", silent, by("acme-operator", update(pod(), pod(failed))), policy.Deny},
			{"fenced instance, ready", with(readyNode(), postgres(`["pg-0"]`)), force(pod(instance)), policy.Warn},
			{"fenced instance, unreachable", with(silentNode(), postgres(`["*"]`)), force(pod(instance)), policy.Deny},
			{"phase", silent, update(pod(), pod(failed)), policy.Deny},
			{"labels", ready, update(pod(), pod(unlabelled)), policy.Deny},
			{"warn mode", inMode("warn"), force(pod()), policy.WouldDeny},
			{"audit mode", inMode("audit"), force(pod()), policy.WouldDeny},
		},
		policy.RuleFinalizer: {
			{"member", ready, update(pod(held), pod()), policy.Deny},
			{"member that is not running", ready, update(pod(held, failed), pod(failed)), policy.Warn},
			{"what looks like a program frees the name", silent, by("acme-operator", update(pod(held, terminating(0, 0)), pod(terminating(0, 0)))), policy.Deny},
			{"automation frees the name", silent, by(controller, update(pod(held, terminating(0, 0)), pod(terminating(0, 0)))), policy.Deny},
			{"node", ready, update(finalized(readyNode(), "karpenter.sh/termination"), readyNode()), policy.Deny},
			{"namespace", ready, update(stuck, namespace()), policy.Deny},
			{"claim", with(volume()), update(finalized(claim(), "kubernetes.io/pvc-protection"), claim()), policy.Deny},
			{"volume", ready, update(finalized(volume(), "kubernetes.io/pv-protection", "external-attacher/ebs-csi-aws-com"), volume()), policy.Deny},
		},
		policy.RuleZeroGrace: {
			{"set created", ready, create(set(templateZero)), policy.Deny},
			{"set changed by an operator", ready, by(controller, update(set(), set(templateZero))), policy.Deny},
			{"set keeps it", ready, update(set(templateZero), set(templateZero)), policy.Warn},
			{"pod created by a person", ready, create(pod(specZero)), policy.Deny},
			{"pod created by automation", ready, by(controller, create(pod(specZero))), policy.Warn},
			{"template", ready, create(set(func(s *appsv1.StatefulSet) {
				s.Spec.Template.Annotations = map[string]string{policy.TwoWriters.Key(): "true"}
			})), policy.Deny},
		},
		policy.RuleNode: {
			{"deleted", silent.hearing(machine.Up), remove(silentNode()), policy.Deny},
			{"deleted while a finalizer holds it", ready, remove(finalized(readyNode(), "karpenter.sh/termination")), policy.Deny},
			{"deleted, members unreadable", ready.failing(kinds.Pod.OnNode), remove(readyNode()), policy.Deny},
			{"deleted by a controller", ready, by(controller, remove(readyNode())), policy.Deny},
			{"deleted by a controller, the Lease unreadable", ready.failing(kinds.Lease.One), by(controller, remove(readyNode())), policy.Deny},
			{"deleted by a controller, with a fresh Lease", ready, by(controller, remove(node(corev1.ConditionFalse))), policy.Deny},
			{"unreachable, deleted by a controller, while the witness gets an answer", silent.hearing(machine.Up), by(controller, remove(silentNode())), policy.Admit},
			{"the same, with every read refused", silent.failing(kinds.Facts()...), by(controller, remove(silentNode())), policy.Admit},
			{"tainted while ready", ready, update(readyNode(), readyNode(tainted)), policy.Deny},
			{"tainted with a fresh Lease", ready, update(silentNode(), silentNode(tainted)), policy.Deny},
			{"tainted while the witness gets an answer", silent.hearing(machine.Up), update(silentNode(), silentNode(tainted)), policy.Deny},
			{"the same, acknowledged", silent.hearing(machine.Up), update(justAcked(silentNode()), justAcked(silentNode(tainted))), policy.Warn},
			{"tainted with NoSchedule", silent, update(silentNode(), silentNode(tainted, func(n *corev1.Node) {
				n.Spec.Taints[0].Effect = corev1.TaintEffectNoSchedule
			})), policy.Warn},
			{"taint lifted in silence", silent, update(silentNode(tainted), silentNode()), policy.Warn},
			{"tainted in silence", silent.hearing(machine.Silent), update(silentNode(), silentNode(tainted)), policy.Warn},
		},
		policy.RuleVolume: append([]example{
			{"claim", with(pod(), volume()), remove(claim()), policy.Deny},
			{"claim of a member in a full zone", zones, remove(claim()), policy.Deny},
			{"claim of a member whose local disk is gone", with(pod(pending), volume(func(v *corev1.PersistentVolume) {
				v.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Key = corev1.LabelHostname
			})), remove(claim()), policy.Deny},
			{"nodes unreadable", zones.failing(kinds.Node.All), remove(claim()), policy.Deny},
			{"retained", with(pod(), volume(retained)), remove(claim()), policy.Warn},
			{"scaled away", with(volume(func(v *corev1.PersistentVolume) { v.Spec.ClaimRef.Name = "data-pg-2" }), set(func(s *appsv1.StatefulSet) { s.Spec.Replicas = ptr.To[int32](2) })),
				remove(claim(func(c *corev1.PersistentVolumeClaim) { c.Name = "data-pg-2" })), policy.Warn},
			{"volume of a member in a full zone", zones, remove(volume()), policy.Deny},
			{"volume, claim unreadable", zones.failing(kinds.Claim.One), remove(volume()), policy.Deny},
			{"namespace", zones, remove(namespace()), policy.Deny},
		}, diskExamples()...),
		policy.RuleFence: {
			{"quotes eaten", ready, update(postgres(""), postgres("[pg-0,pg-1]")), policy.Deny},
			{"nonsense", ready, update(postgres(""), postgres("on\n\x1b[2J")), policy.Deny},
			{"doubts", with(silentNode(), pod(instance)), update(postgres(""), postgres(`["pg-0","pg-1","pg-9"]`)), policy.Warn},
		},
		policy.RuleAcknowledgement: {
			{"set", ready, update(pod(), justAcked(pod())), policy.Admit},
		},
	}
}

func TestWording(t *testing.T) {
	for rule, examples := range examples() {
		t.Run(string(rule), func(t *testing.T) {
			var got strings.Builder
			for _, e := range examples {
				d := e.world.decideTwice(t, defaults(), e.request)
				if d == nil || d.Rule != rule || d.Outcome != e.want {
					t.Fatalf("%s: want %s, got %+v", e.name, e.want, d)
				}
				text := strings.Join(d.Warnings, "\n")
				if d.Outcome == policy.Deny {
					text = d.Runbook.String()
				}
				fmt.Fprintf(&got, "%s\n\n", strings.TrimSpace(fmt.Sprintf("-- %s: %s, %s --\n%s", e.name, d.Outcome, d.Reason, text)))
			}
			path := filepath.Join("testdata", string(rule)+".txt")
			if *refresh {
				if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(string(want), got.String()); diff != "" {
				t.Errorf("%s (-want +got); -update rewrites it:\n%s", path, diff)
			}
		})
	}
}

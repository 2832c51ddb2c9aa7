package policy_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

func TestNode(t *testing.T) {
	quiet, renewing, answering := with(pod()), with(pod(), lease(time.Second)), with(pod()).hearing(machine.Up)
	notReady := func(edits ...func(*corev1.Node)) *corev1.Node { return node(corev1.ConditionFalse, edits...) }
	draining := func(n *corev1.Node) { n.Finalizers = []string{"karpenter.sh/termination"} }
	taint := update(silentNode(), silentNode(tainted))
	checkRows(t, defaults(), []row{
		{"deleted, with no member", with(), remove(readyNode()), "nothing"},
		{"deleted, Ready", renewing, remove(readyNode()), "deny node_deleted or warn"},
		{"deleted, NotReady", quiet, remove(notReady()), "deny node_deleted or warn"},
		{"deleted, Unreachable", quiet, remove(silentNode()), "deny node_deleted or warn"},
		{"deleted, Unreadable", quiet.failing(kinds.Lease.One), remove(readyNode()), "deny node_deleted or warn"},
		{"deleted, Fenced", quiet, remove(silentNode(tainted)), "admit node_deleted as node_stopped"},
		{"deleted, Fenced, and it answers", answering, remove(silentNode(tainted)), "warn node_deleted as node_stopped"},

		{"a controller deletes it, Ready", renewing, by(controller, remove(readyNode())), "deny node_deleted or admit"},
		{"the same, held for a drain", renewing, by(controller, remove(readyNode(draining))), "admit node_deleted as automation"},
		{"the same, NotReady and renewing", renewing, by(controller, remove(notReady())), "deny node_deleted or admit"},
		{"the same, Fenced and renewing", renewing, by(controller, remove(silentNode(tainted))), "admit node_deleted as automation"},
		{"the same, Unreachable", answering, by(controller, remove(silentNode())), "admit node_deleted as automation"},

		{"tainted in silence", quiet, taint, "warn out_of_service"},
		{"tainted, and it renews its Lease", renewing, taint, "deny out_of_service or warn"},
		{"tainted, and it answers", answering, taint, "deny out_of_service or warn"},
		{"tainted, and its Lease cannot be read", quiet.failing(kinds.Lease.One), taint, "deny out_of_service or warn"},
		{"tainted, Ready", renewing, update(readyNode(), readyNode(tainted)), "deny out_of_service or warn"},
		{"tainted by a controller", renewing, by(controller, taint), "admit out_of_service as automation"},

		{"lifted, Unreachable", quiet, update(silentNode(tainted), silentNode()), "warn taint_lifted"},
		{"lifted, NotReady", quiet, update(notReady(tainted), notReady()), "warn taint_lifted"},
		{"lifted, Fenced by the cloud", quiet, update(silentNode(shutDown, tainted), silentNode(shutDown)), "warn taint_lifted"},
		{"lifted, Ready", renewing, update(readyNode(tainted), readyNode()), "nothing"},
		{"lifted by a controller", quiet, by(controller, update(silentNode(tainted), silentNode())), "nothing"},
	})
}

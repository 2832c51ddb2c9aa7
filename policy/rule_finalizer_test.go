package policy_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
)

func TestFinalizer(t *testing.T) {
	strip := func(old, next metav1.Object) policy.Request {
		old.SetFinalizers([]string{"example.com/cleanup"})
		return update(old, next)
	}
	running, frees := strip(pod(), pod()), strip(pod(terminating(0, 0)), pod(terminating(0, 0)))
	checkRows(t, defaults(), []row{
		{"a Node", with(), strip(readyNode(), readyNode()), "deny finalizer_removed or warn"},
		{"a Namespace", with(), strip(namespace(), namespace()), "deny finalizer_removed or warn"},
		{"a claim", with(), strip(claim(), claim()), "deny finalizer_removed or warn"},
		{"a volume", with(), strip(volume(), volume()), "deny finalizer_removed or warn"},
		{"a set", with(), strip(set(), set()), "nothing"},
		{"a member that has stopped", onSilent, strip(pod(failed), pod(failed)), "warn finalizer_removed"},
		{"a member, Ready", onReady, running, "deny finalizer_removed or warn"},
		{"a member, NotReady", onNotReady, running, "deny finalizer_removed or warn"},
		{"a member, Unreachable", onSilent, frees, "deny finalizer_removed or warn"},
		{"a member, Unreadable", onUnreadable, running, "deny finalizer_removed or warn"},
		{"a member, Fenced", onFenced, running, "admit finalizer_removed as node_stopped"},
		{"a member, Gone", onGone, frees, "admit finalizer_removed as node_stopped"},

		{"a controller: a claim", with(), by(controller, strip(claim(), claim())), "nothing"},
		{"a controller: a member that has stopped", onSilent, by(controller, strip(pod(failed), pod(failed))), "nothing"},
		{"a controller: a member whose kubelet still holds it", onSilent, by(controller, running), "nothing"},
		{"a controller frees the name, Ready", onReady, by(controller, frees), "admit finalizer_removed as automation"},
		{"a controller frees the name, NotReady", onNotReady, by(controller, frees), "deny finalizer_removed or admit"},
		{"a controller frees the name, Unreachable", onSilent, by(controller, frees), "deny finalizer_removed or admit"},
		{"a controller frees the name, Unreadable", onUnreadable, by(controller, frees), "deny finalizer_removed or admit"},
		{"a controller frees the name, Fenced", onFenced, by(controller, frees), "admit finalizer_removed as node_stopped"},
	})
}

package policy_test

import (
	"testing"
	"time"

	"atmostone.io/atmostone/policy"
)

// revival moves the date of an old acknowledgement, as its manager's write of another annotation does.
func revival(manager string) policy.Request {
	return update(acked(pod(), manager, 2*time.Hour), acked(pod(), manager, 0))
}

func TestAcknowledgement(t *testing.T) {
	copied := update(pod(), annotated(justAcked(pod()), policy.AckUIDKey, "another pod's"))
	checkRows(t, defaults(), []row{
		{"set", with(), update(pod(), justAcked(pod())), "admit ack_set"},
		{"set by a controller", with(), by(controller, update(pod(), justAcked(pod()))), "admit ack_set"},
		{"one that will not count", with(), copied, "warn ack_set"},
		{"the same, by a controller", with(), by(controller, copied), "admit ack_set"},
		{"revived", with(), revival("a-tool"), "deny ack_revived"},
		{"revived by a script", with(), by(controller, revival("kubectl-annotate")), "deny ack_revived"},
		{"revived by a controller", with(), by(controller, revival("a-tool")), "admit ack_set"},
		{"left as it is", with(), update(justAcked(pod()), justAcked(pod())), "nothing"},
	})
}

package explain

import (
	"slices"

	"atmostone.io/atmostone/internal/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// outage means that the API server reaches no guard.
type outage struct {
	// registered is false where, for all that the user can see, no guard may be installed.
	registered bool
}

// sayOutage goes before all else. The API server's own words invite people to delete the webhook.
func (d *draft) sayOutage() {
	switch {
	case d.outage == nil:
		if d.Node != nil && (machine.Machine{}).With(d.told...).From(machine.Condition).Reading == machine.Unknown {
			d.say("The guard could not read " + d.Node.Name + ", and so takes its members to be running.")
		}
	case !d.outage.registered:
		d.Summary = slices.Insert(d.Summary, 0, "The guard is down, or is not installed: nothing judges your requests.")
	default:
		d.Summary = slices.Insert(d.Summary, 0,
			"The guard is down: the API server cannot call it.",
			"Meanwhile the API server refuses the few requests that fail closed, such as a bare force delete of a member, and admits all others unjudged.",
			"A deleted PVC stays Terminating until the guard is back.",
			`The way past "failed calling webhook" is to acknowledge the object with kubectl atmostone ack, and repeat the request. Do not delete the webhook.`)
		d.Steps = slices.Insert(d.Steps, 0, runbook.Do("Find out why the guard is down:", runbook.Kubectl("", "atmostone", "doctor")))
	}
}

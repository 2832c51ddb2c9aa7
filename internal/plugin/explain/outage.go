package explain

import (
	"slices"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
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
		d.Summary = slices.Concat([]string{
			"The guard is down: the API server cannot call it.",
			"Meanwhile the API server refuses the few requests that fail closed, such as a bare force delete of a member, " +
				"and admits all others unjudged.",
		}, d.outageAdvice(), d.Summary)
		if !slices.Contains(d.Causes, WaitsForGuard) { // Its own first step is the same.
			d.Steps = slices.Insert(d.Steps, 0, runbook.Do("Find out why the guard is down:", policy.DoctorCommand()))
		}
	}
}

func (d *draft) outageAdvice() []string {
	const past = `The way past "failed calling webhook" is to acknowledge the object with kubectl atmostone ack, ` +
		"and repeat the request. Do not delete the webhook."
	switch {
	case slices.Contains(d.Causes, WaitsForGuard):
		return []string{
			"Do not delete the webhook: that would destroy each disk that waits for the trash. An acknowledgement does not end the wait.",
		}
	case d.config.WaitsForTrash(d.namespace()):
		return []string{past, "A PVC that is deleted meanwhile stays Terminating until the guard is back."}
	case d.config.Retention().On():
		return []string{past, "A PVC that is deleted meanwhile does not go to the trash."}
	}
	return []string{past}
}

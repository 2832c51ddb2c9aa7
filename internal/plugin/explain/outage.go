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
			d.say("atmostone could not read " + d.Node.Name + ", and so takes its stateful pods to be running.")
		}
	case !d.outage.registered:
		d.Summary = slices.Insert(d.Summary, 0, "atmostone is down, or is not installed: nothing checks your requests.")
	default:
		meanwhile := "Meanwhile the API server admits nearly every request unchecked."
		if d.config.ModeOf(policy.RuleForceDelete) == policy.Enforce {
			meanwhile = "Meanwhile the API server refuses a few requests, such as a force delete of a stateful pod, " +
				"and admits all others unchecked."
		}
		d.Summary = slices.Concat([]string{"atmostone is down: the API server cannot call it.", meanwhile}, d.outageAdvice(), d.Summary)
		if !slices.Contains(d.Causes, WaitsForGuard) { // Its own first step is the same.
			d.Steps = slices.Insert(d.Steps, 0, runbook.Do("Find out why atmostone is down:", policy.DoctorCommand()))
		}
	}
}

// skipsTrash reports whether a PVC that is deleted now may not wait for a guard that is down.
func (d *draft) skipsTrash() bool {
	return d.outage != nil && (!d.outage.registered || !d.config.WaitsForTrash(d.namespace()))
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
		return []string{past, "A PVC that is deleted meanwhile stays Terminating until atmostone is back."}
	case d.config.Retention().On():
		return []string{past, "A PVC that is deleted meanwhile does not go to the trash."}
	}
	return []string{past}
}

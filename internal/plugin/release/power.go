package release

import (
	"cmp"
	"context"
	"errors"
	"time"

	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy/machine"
)

// Each look at power is a dry run, and so a line in the guard's log.
const powerInterval = 3 * time.Second

// awaitPower waits for a power state from after the start of this run, if nothing else stands in the way.
// A machine that has just been powered off reads as on until the next scrape.
func (r *Release) awaitPower(ctx context.Context, first survey) (survey, error) {
	if !first.refused() || !first.node.OnlyPowerShowsLife() || first.unconfirmed() {
		return first, nil
	}
	seen := first.node.From(machine.Power)
	r.Out.Say(output.Plain, machine.PowerSentence(seen), "Waiting for a newer sample, in case "+r.Node+" has been powered off since.")
	// By then the sample is stale, and the guard says so if it can.
	patience := cmp.Or(first.config.Power.MaxAge, machine.DefaultMaxAge) + 2*powerInterval
	if r.Timeout > 0 {
		patience = min(patience, r.Timeout)
	}
	lastOn := first
	for deadline := first.now.Add(patience); r.Session.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			return survey{}, errors.New("interrupted, so nothing was changed")
		case <-time.After(powerInterval):
		}
		latest, err := r.survey(ctx)
		if err != nil {
			return survey{}, err
		}
		switch power := latest.node.From(machine.Power); {
		case !latest.signOfLife() && (power.Reading == machine.Unknown || power.Reading == machine.None):
			// Losing sight of a machine that was on is no sign that it is off.
		case !latest.node.OnlyPowerShowsLife(), power.At.After(seen.At) && power.At.After(first.now):
			r.Out.Gap()
			return latest, nil
		default:
			lastOn = latest
		}
	}
	return lastOn, nil
}

package machine

import "time"

// PowerSettings say where the guard learns whether a machine has power.
type PowerSettings struct {
	// URL is that of a Prometheus. Without one, power is not read.
	URL               string
	CAFile, TokenFile string
	Headers           map[string][]string
	Selector          Selector
	// MaxAge is how long a sample stays fresh.
	MaxAge time.Duration
	// RequireShutdownTaint has a person's out-of-service taint wait for the cloud's shutdown taint.
	RequireShutdownTaint bool
}

// DefaultMaxAge allows for a scrape every minute that takes half of one, as a BMC's can.
const DefaultMaxAge = 2 * time.Minute

// Sample is the newest value of one series of power states.
type Sample struct {
	On bool
	At time.Time
}

// ObservePower reads a machine's series. One that says on is enough, since the machine may have two supplies.
func ObservePower(samples []Sample, now time.Time, maxAge time.Duration) Observation {
	weight := map[Reading]int{Stale: 1, Off: 2, Up: 3}
	seen := Observation{Source: Power, Reading: Missing}
	for _, sample := range samples {
		reading := Off
		if now.Sub(sample.At) > maxAge {
			reading = Stale
		} else if sample.On {
			reading = Up
		}
		if weight[reading] > weight[seen.Reading] || reading == seen.Reading && sample.At.After(seen.At) {
			seen.Reading, seen.At = reading, sample.At
		}
	}
	return seen
}

// OnlyPowerShowsLife reports whether the machine would show no sign of life, but for its power.
func (m Machine) OnlyPowerShowsLife() bool {
	return m.Life == SeenUp && m.With(Observation{Source: Power, Reading: Unknown}).Life == NoSign
}

// PowerSentence says what power shows. It is empty if power was not read.
func PowerSentence(o Observation) string {
	at := o.At.UTC().Format(time.RFC3339)
	return map[Reading]string{
		Up:      "Its power was on at " + at + ", so its containers are probably running.",
		Off:     "Its power read as off at " + at + ", which is no proof: a suspended machine reads the same.",
		Stale:   "Its power was last reported at " + at + ", which is too long ago to count.",
		Missing: "Prometheus has no power state for it.",
		Unknown: "Its power state could not be read from Prometheus. atmostone's log says why.",
	}[o.Reading]
}

// ShutdownTaintSentence is why the setting requireShutdownTaint holds back the out-of-service taint.
const ShutdownTaintSentence = "The cloud has not marked it as shut down, which atmostone's setting power.requireShutdownTaint asks for."

package history

import (
	"slices"
	"time"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// The bounds of a tally. A pipeline that makes a namespace for each run must not fill it.
const maxCounts, maxNamespaces = 100, 20

// Tally counts the requests that only the mode let through.
type Tally struct {
	Dropped Dropped `json:"dropped,omitzero"`
	Counts  []Count `json:"counts"`
}

// Cause is what the requests of one [Count] have in common.
type Cause struct {
	User    string         `json:"user"`
	Caller  policy.Caller  `json:"caller"`
	Rule    policy.Rule    `json:"rule"`
	Hazard  policy.Reason  `json:"hazard"`
	Setting policy.Setting `json:"setting,omitempty"`
}

// Count is how often one user would have been refused for one cause.
type Count struct {
	Cause
	Requests int       `json:"requests"`
	First    time.Time `json:"first"`
	Last     time.Time `json:"last"`
	// Namespaces has the requests in each of the first few. A Node and a CRD have none.
	Namespaces map[string]int `json:"namespaces,omitempty"`
	// Elsewhere is the requests in the further namespaces.
	Elsewhere  int                 `json:"elsewhere,omitzero"`
	NodeStates []machine.NodeState `json:"nodeStates,omitempty"`
	// Example is the summary of the last decision.
	Example string `json:"example"`
}

func countOf(d *policy.Decision, user string, now time.Time) Count {
	now = now.UTC().Truncate(time.Second)
	c := Count{
		Cause:    Cause{User: runbook.Excerpt(user), Caller: d.Caller, Rule: d.Rule, Hazard: d.Hazard, Setting: d.Setting},
		Requests: 1, First: now, Last: now, Example: runbook.Excerpt(d.Runbook.Facts[0]),
	}
	if d.Namespace != "" {
		c.Namespaces = map[string]int{d.Namespace: 1}
	}
	if d.Node != nil {
		c.NodeStates = []machine.NodeState{d.Node.State}
	}
	return c
}

// add leaves c as it is, since a write that is repeated adds it again to a fresh read.
func (t *Tally) add(c Count) {
	i := slices.IndexFunc(t.Counts, func(old Count) bool { return old.Cause == c.Cause })
	if i < 0 {
		i, t.Counts = len(t.Counts), append(t.Counts, Count{Cause: c.Cause, First: c.First})
	}
	sum := &t.Counts[i]
	sum.Requests, sum.Elsewhere = sum.Requests+c.Requests, sum.Elsewhere+c.Elsewhere
	if c.First.Before(sum.First) {
		sum.First = c.First
	}
	if !c.Last.Before(sum.Last) {
		sum.Last, sum.Example = c.Last, c.Example
	}
	if sum.Namespaces == nil {
		sum.Namespaces = map[string]int{}
	}
	for name, n := range c.Namespaces {
		if sum.Namespaces[name] > 0 || len(sum.Namespaces) < maxNamespaces {
			sum.Namespaces[name] += n
		} else {
			sum.Elsewhere += n
		}
	}
	sum.NodeStates = slices.Compact(slices.Sorted(slices.Values(slices.Concat(sum.NodeStates, c.NodeStates))))
	if len(t.Counts) > maxCounts {
		t.dropOne()
	}
}

// dropOne removes the count that has stood still for the longest.
func (t *Tally) dropOne() {
	oldest := slices.MinFunc(t.Counts, func(a, b Count) int { return a.Last.Compare(b.Last) })
	t.Counts = slices.DeleteFunc(t.Counts, func(c Count) bool { return c.Cause == oldest.Cause })
	t.Dropped = t.Dropped.plus(Dropped{Entries: 1, Newest: oldest.Last})
}

package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
)

const (
	// commitDue is how long after its admission a taint is taken to be stored.
	commitDue = 10 * time.Second
	// An Event lives for an hour. A list of them is a scan of etcd, so an older release asks only now and then.
	eventLife, slowPace = time.Hour, 10 * time.Minute
	// deletedPace is for Nodes that are gone. With spot instances there are always some, and they seldom come back.
	deletedPace = time.Minute
)

// round is one look at the nodes that the history still follows.
type round struct {
	// previous is when the round before this one began, and began when this one did.
	previous, began time.Time
	// gone are the Nodes that did not exist when they were last read.
	gone sets.Set[string]

	// fates holds those that have changed.
	fates map[types.UID]Fate
	// untainted are the nodes whose taint has gone, and taintedReady those that have it and are Ready.
	untainted, taintedReady []string
}

// due is true once in each period.
func (r *round) due(period time.Duration) bool {
	return !r.began.Truncate(period).Equal(r.previous.Truncate(period))
}

func (r *round) age(m Member) time.Duration { return r.began.Sub(m.Entry.Last) }

// follows reports whether the member has its turn in this round.
func (r *round) follows(m Member) bool {
	urgent := m.Release == Returned || m.Entry.Caller == policy.Person && r.age(m) < eventLife
	return m.Release.Watched() && (urgent || !r.gone.Has(m.Entry.Node) || r.due(deletedPace))
}

// run reads the nodes, then the Events, then the pods: each at most once, and only for the members that need it.
func (r *round) run(ctx context.Context, read reader, h *History) error {
	members := slices.DeleteFunc(h.Unsettled(), func(m Member) bool { return !r.follows(m) })
	names := sets.New[string]()
	for _, m := range members {
		names.Insert(m.Entry.Node)
	}
	for _, e := range h.Entries {
		if e.Tainted {
			names.Insert(e.Node)
		}
	}
	nodes, err := read.nodes(ctx, names)
	if err != nil {
		return err
	}
	r.noteNodes(names, nodes)
	// A slow list must not shorten the wait for a kubelet's Events, which begins now.
	now := time.Now().UTC().Truncate(time.Second)

	// Without the Events, a machine that never stopped is still reported.
	killed, failure := read.killings(ctx, only(members, func(m Member) bool {
		state := courseOf(nodes[m.Entry.Node], m.Entry)
		return state != silent && (state.back() || r.age(m) < eventLife || r.due(slowPace))
	}))
	see := func(m Member) sighting {
		return sighting{now: now, node: nodes[m.Entry.Node], killed: killed[m.UID]}
	}
	holders, err := read.holders(ctx, only(members, func(m Member) bool {
		return see(m).heard(m) || m.Release == Pending && (r.age(m) < eventLife || r.due(slowPace))
	}))
	if err != nil {
		holders = nil
	}
	r.fates = map[types.UID]Fate{}
	for _, m := range members {
		s, known := see(m), false
		if s.holder, known = holders[nameOf(m)]; !known && (s.heard(m) || m.Release == Pending) {
			continue
		}
		if fate := next(m, s); fate != m.Fate {
			r.fates[m.UID] = fate
		}
	}
	return cmp.Or(err, failure)
}

func only(members []Member, keep func(Member) bool) []Member {
	return slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return !keep(m) })
}

func (r *round) noteNodes(names sets.Set[string], nodes map[string]*corev1.Node) {
	if r.due(deletedPace) { // All were read, so those that are no longer followed are forgotten.
		r.gone.Clear()
	}
	for name := range names {
		node := nodes[name]
		if r.gone.Delete(name); node == nil {
			r.gone.Insert(name)
		}
		switch {
		case node == nil || !machine.HasTaint(node, corev1.TaintNodeOutOfService):
			r.untainted = append(r.untainted, name)
		case readyCondition(node).Reading == machine.Up:
			r.taintedReady = append(r.taintedReady, name)
		}
	}
}

// lifted reports whether the round has seen the entry's taint go.
func (r *round) lifted(e Entry) bool {
	return e.Tainted && slices.Contains(r.untainted, e.Node) && r.began.Sub(e.Last) > commitDue
}

// apply writes the round's findings into a history that may have moved on, and returns the overlaps that are new to it.
func (r *round) apply(h *History) (overlaps []Member, changed bool) {
	for i := range h.Entries {
		if e := &h.Entries[i]; r.lifted(*e) {
			e.Tainted, changed = false, true
		}
	}
	reported := map[types.UID]bool{}
	for m := range h.Members() {
		// A fate only moves on, so the slower of two replicas changes nothing.
		if fate, found := r.fates[m.UID]; found && m.Release.Watched() && fate.Release != m.Release &&
			(m.Release != Returned || !fate.Release.Watched()) {
			m.Fate, changed = fate, true
			if fate.Overlap != nil && !reported[m.UID] {
				m.Entry = new(*m.Entry) // A history that is full moves its entries as it is written.
				reported[m.UID], overlaps = true, append(overlaps, m)
			}
		}
	}
	return overlaps, changed
}

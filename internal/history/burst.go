package history

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// burst is how long an entry takes further requests.
	burst = 5 * time.Minute
	// maxObjects keeps an entry small enough to be dropped by itself.
	maxObjects = 500
)

// add files the objects of one request that are not yet on record, and reports whether there were any.
func (h *History) add(e Entry) (changed bool) {
	var known []types.UID
	open, seen := -1, false
	for i, old := range h.Entries {
		// A label that is removed, set and removed again has changed three times.
		if old.Kind == LabelChanged && old.Act != e.Act && !old.Time.After(e.Time) && slices.ContainsFunc(old.Objects, e.has) {
			known, open, seen = nil, -1, false
		}
		together := e.Last.Sub(old.Time).Abs() < burst
		if old.Act != e.Act || old.Tainted != e.Tainted || !old.ReadyChanged.Equal(e.ReadyChanged) || !together {
			continue
		}
		seen = true
		for _, o := range old.Objects {
			known = append(known, o.UID)
		}
		if len(old.Objects) > 0 && len(old.Objects)+len(e.Objects) <= maxObjects && old.dated() {
			open = i
		}
	}
	e.Objects = slices.DeleteFunc(slices.Clone(e.Objects), func(o Object) bool { return slices.Contains(known, o.UID) })
	switch {
	case len(e.Objects) == 0 && seen:
		return false
	case open < 0:
		h.Entries = append(h.Entries, e)
	default:
		h.Entries[open].take(e)
	}
	h.Sort()
	return true
}

func (e Entry) has(o Object) bool {
	return slices.ContainsFunc(e.Objects, func(own Object) bool { return own.UID == o.UID })
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// dated reports whether each object has its own time. Release 0.2.0 stored only the first and the last.
func (e Entry) dated() bool {
	return e.Last.Equal(e.Time) || slices.ContainsFunc(e.Objects, func(o Object) bool { return o.After > 0 })
}

// Requests splits a burst into an entry for each second. One that is not dated stays whole.
func (e Entry) Requests() (each []Entry) {
	if !e.dated() || len(e.Objects) == 0 {
		return []Entry{e}
	}
	bySecond := map[int][]Object{}
	for _, o := range e.Objects {
		after := o.After
		o.After = 0
		bySecond[after] = append(bySecond[after], o)
	}
	for _, after := range slices.Sorted(maps.Keys(bySecond)) {
		one, at := e, e.Time.Add(time.Duration(after)*time.Second)
		one.Time, one.Last, one.Objects = at, at, bySecond[after]
		each = append(each, one)
	}
	return each
}

// take adds the objects of a request, which another replica may have seen before the entry's first.
func (e *Entry) take(request Entry) {
	after := int(request.Time.Sub(e.Time) / time.Second)
	if after < 0 {
		for i := range e.Objects {
			e.Objects[i].After -= after
		}
		e.Time, after = request.Time, 0
	}
	for _, o := range request.Objects {
		o.After = after
		e.Objects = append(e.Objects, o)
	}
	e.Last = later(e.Last, request.Last)
}

// Sort puts the oldest entry first.
func (h *History) Sort() {
	slices.SortStableFunc(h.Entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
}

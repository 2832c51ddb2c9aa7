package history

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"atmostone.io/atmostone/policy"
)

// How the 1 MiB of a ConfigMap is shared. The reserve keeps years of people's entries from ending the watch on automation's releases.
const maxBytes, reserveBytes, maxTallyBytes = 900 << 10, 60 << 10, 50 << 10

// worth says which entries are dropped first when the history is full.
type worth int

const (
	// routine includes the Nodes that automation deletes, which with spot instances is all day.
	routine worth = iota
	automationsRelease
	// lastHandle is all that leads to a retained disk.
	lastHandle
	personsAct
	personsRelease
	openOverlap
)

func (e Entry) worth() worth {
	var unsettled, returned, overlapped bool
	for _, o := range e.Objects {
		if o.Overlap.Open() {
			return openOverlap
		}
		unsettled, returned, overlapped = unsettled || o.Unsettled(), returned || o.Release == Returned, overlapped || o.Overlap != nil
	}
	switch {
	case e.Caller == policy.Person && unsettled:
		return personsRelease
	case e.Caller == policy.Person || overlapped:
		return personsAct
	case e.Kind == VolumeDeleted:
		return lastHandle
	case returned || e.Tainted || unsettled && e.Kind != NodeDeleted:
		return automationsRelease
	}
	return routine
}

// dropOne removes the oldest of the entries that are worth the least, and returns it.
func (h *History) dropOne() Entry {
	i, least := 0, openOverlap
	for j, e := range h.Entries {
		if w := e.worth(); w < least {
			i, least = j, w
		}
	}
	dropped := h.Entries[i]
	h.Entries = slices.Delete(h.Entries, i, i+1)
	h.Dropped = h.Dropped.plus(Dropped{Entries: 1, Newest: dropped.Last})
	return dropped
}

func (d Dropped) plus(other Dropped) Dropped {
	return Dropped{Entries: d.Entries + other.Entries, Newest: later(d.Newest, other.Newest)}
}

// fit drops what there is no room for, and returns the text of the rest.
func (h *History) fit() ([]byte, error) {
	for size(h.WouldDeny) > maxTallyBytes {
		h.WouldDeny.dropOne()
	}
	text, err := json.Marshal(h, jsontext.AllowInvalidUTF8(true))
	if err != nil || len(text) <= maxBytes {
		return text, err
	}
	// The tally and the reserve have room of their own.
	excess := len(text) - maxBytes - (size(History{WouldDeny: h.WouldDeny}) - size(History{}))
	var reserved []Entry
	for i, room := len(h.Entries)-1, reserveBytes; i >= 0; i-- {
		if e := h.Entries[i]; (e.worth() == automationsRelease || e.worth() == lastHandle) && size(e) < room {
			used := size(e) + len(",")
			room, excess = room-used, excess-used
			reserved, h.Entries = append(reserved, e), slices.Delete(h.Entries, i, i+1)
		}
	}
	for excess > 0 {
		excess -= size(h.dropOne())
	}
	slices.Reverse(reserved)
	h.Entries = append(h.Entries, reserved...)
	h.Sort()
	return json.Marshal(h, jsontext.AllowInvalidUTF8(true))
}

// size is 0 for what cannot be written, which the write itself then reports.
func size[T History | Entry | Tally](part T) int {
	text, _ := json.Marshal(part, jsontext.AllowInvalidUTF8(true))
	return len(text)
}

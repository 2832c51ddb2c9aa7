package history

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"atmostone.io/atmostone/policy/machine"
)

// The watcher follows the members whose names were freed while their nodes were silent, and says afterwards
// which of them ran twice.

const (
	// eventsDue is how long a kubelet that is back gets to say which pods it had to kill. It takes up to 16 s.
	eventsDue = 25 * time.Second
	// silenceDue is how long a node may stay Ready after a release before it is taken never to have been silent.
	silenceDue = 10 * time.Minute
	lifetime   = 7 * 24 * time.Hour
	// leastGrace is what a kubelet gives even to a pod that asks for none.
	leastGrace = 2 * time.Second
)

// course is what a node shows of itself, set against the entry that freed its pods.
type course int

const (
	silent course = iota
	// deleted means that there is no Node. Its kubelet does not register again, but still sends Events.
	deleted
	// unchanged means that the Ready condition is as it was, so the boot ID may be stale too.
	unchanged
	// notReady has the same boot ID, as a machine has both on its way down and on its way back.
	notReady
	neverStopped
	// returned is Ready again, and the entry has no boot ID to compare.
	returned
	rebooted
)

func courseOf(node *corev1.Node, e *Entry) course {
	if node == nil {
		return deleted
	}
	switch ready := readyCondition(node); {
	case ready.Reading == machine.Silent:
		return silent
	case ready.At.Equal(e.ReadyChanged):
		return unchanged
	case e.BootID != "" && node.Status.NodeInfo.BootID != e.BootID:
		return rebooted
	case ready.Reading == machine.Troubled:
		return notReady
	case e.BootID == "":
		return returned
	}
	return neverStopped
}

func (c course) back() bool { return c == neverStopped || c == returned || c == rebooted }

func readyCondition(node *corev1.Node) machine.Observation {
	return machine.Of(node).From(machine.Condition)
}

// sighting is what one round has read about one member.
type sighting struct {
	now  time.Time
	node *corev1.Node
	// killed is when the node's kubelet last said that it was stopping the old pod.
	killed time.Time
	// holder is zero if no pod has the member's name.
	holder holder
}

// holder is what matters of the pod that has a member's name: the old one, or its replacement.
type holder struct {
	uid     types.UID
	node    string
	started time.Time
	grace   time.Duration
}

func holderOf(pod *corev1.Pod) holder {
	return holder{
		pod.UID, pod.Spec.NodeName, started(pod), time.Duration(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0)) * time.Second,
	}
}

// heard reports whether the member's kubelet has been heard from since its release.
func (s sighting) heard(m Member) bool {
	return courseOf(s.node, m.Entry).back() || !s.killed.Before(m.Entry.Time) || m.Release == Returned
}

// next returns the member's fate after a sighting. That needs the holder if the release is pending, or the kubelet was heard.
func next(m Member, s sighting) Fate {
	node, age := courseOf(s.node, m.Entry), s.now.Sub(m.Entry.Last)
	if s.killed.Before(m.Entry.Time) {
		s.killed = time.Time{}
	}
	stayedReady := node == unchanged && readyCondition(s.node).Reading == machine.Up && age > silenceDue
	lingers := m.Release == Pending && s.holder.uid == m.UID
	switch {
	case lingers && (node.back() || stayedReady || age > lifetime):
		return Fate{Release: NotFreed}
	case lingers:
		return m.Fate
	case s.heard(m):
		return judge(m, s, node)
	case stayedReady:
		return Fate{Release: NotFreed}
	case age > lifetime:
		return Fate{Release: Expired}
	}
	return Fate{Release: Open}
}

// judge takes a member whose old pod is gone from the API, and whose kubelet has been heard from.
func judge(m Member, s sighting, node course) Fate {
	waiting := Fate{Release: Returned, Heard: m.Heard, Back: m.Back}
	if waiting.Heard.IsZero() {
		waiting.Heard = s.now
	}
	if waiting.Back.IsZero() && node == neverStopped {
		waiting.Back = readyCondition(s.node).At.UTC()
	}
	if s.killed.IsZero() && node == rebooted && m.Back.IsZero() {
		return Fate{Release: Rebooted}
	}
	due := s.now.Sub(waiting.Heard) >= eventsDue
	if pod, from := s.holder, s.holder.started; !from.IsZero() && pod.uid != m.UID && pod.node != m.Entry.Node {
		// The stamps are cut to the second, and a container runs a moment before its own.
		overlap := &Overlap{From: from.Add(-time.Second), Until: s.now, NewUID: pod.uid, NewNode: pod.node}
		// The Event marks the start of the old pod's grace period, which is that of the same template.
		stopped := s.killed.Add(max(pod.grace, leastGrace) + time.Second)
		if s.killed.After(from) {
			overlap.Certain, overlap.Until = true, stopped
		}
		if overlap.Certain || due && !from.After(waiting.Back) && (s.killed.IsZero() || stopped.After(from)) {
			return Fate{Release: Overlapped, Overlap: overlap}
		}
	}
	if !due {
		return waiting
	}
	return Fate{Release: NotReplaced}
}

// started returns when the first of a pod's containers started, or zero if none has.
func started(pod *corev1.Pod) time.Time {
	var starts []time.Time
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch {
		case c.RestartCount > 0 && pod.Status.StartTime != nil: // Its first start is no longer on record.
			starts = append(starts, pod.Status.StartTime.Time)
		case c.State.Running != nil:
			starts = append(starts, c.State.Running.StartedAt.Time)
		case c.State.Terminated != nil:
			starts = append(starts, c.State.Terminated.StartedAt.Time)
		}
	}
	if starts = slices.DeleteFunc(starts, func(t time.Time) bool { return t.Unix() <= 0 }); len(starts) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(starts, time.Time.Compare).UTC()
}

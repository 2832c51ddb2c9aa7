package history

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// at counts seconds from the release.
func at(seconds int) time.Time { return time.Date(2026, 3, 1, 3, 0, seconds, 0, time.UTC) }

func node(ready corev1.ConditionStatus, since int, boot string) *corev1.Node {
	return &corev1.Node{Status: corev1.NodeStatus{
		NodeInfo:   corev1.NodeSystemInfo{BootID: boot},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastTransitionTime: metav1.NewTime(at(since))}},
	}}
}

func running(node string, since int) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{UID: "new"},
		Spec:       corev1.PodSpec{NodeName: node, TerminationGracePeriodSeconds: new(int64(30))},
		Status: corev1.PodStatus{StartTime: new(metav1.NewTime(at(5))), ContainerStatuses: []corev1.ContainerStatus{
			{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(at(since))}}},
		}},
	}
}

func TestWhatComesOfARelease(t *testing.T) {
	const changed, week = -60, 7*24*3600 + 1
	var (
		silent, stale, back = node("Unknown", changed, "b1"), node("True", changed, "b1"), node("True", 100, "b1")
		pending, open       = Fate{Release: Pending}, Fate{Release: Open}
		heard               = Fate{Release: Returned, Heard: at(105), Back: at(100)}
		elsewhere           = running("n2", 20)
		restarted           = running("n2", 120)
	)
	restarted.Status.ContainerStatuses[0].RestartCount = 1
	end := func(r Release) Fate { return Fate{Release: r} }
	overlap := func(from, until int, certain bool) Fate {
		return Fate{Release: Overlapped, Overlap: &Overlap{From: at(from), Until: at(until), Certain: certain, NewUID: "new", NewNode: "n2"}}
	}
	for name, tc := range map[string]struct {
		from, want Fate
		now        int
		node       *corev1.Node
		lingers    bool
		killed     int
		pod        *corev1.Pod
	}{
		"admitted, and not gone":                  {from: pending, now: 10, node: silent, lingers: true, want: pending},
		"gone":                                    {from: pending, now: 10, node: silent, want: open},
		"still there when the node is back":       {from: pending, now: 105, node: back, lingers: true, want: end(NotFreed)},
		"a stale Ready is no return":              {from: open, now: 30, node: stale, pod: elsewhere, want: open},
		"never silent":                            {from: open, now: 601, node: stale, pod: elsewhere, want: end(NotFreed)},
		"NotReady on its way down is no return":   {from: open, now: 200, node: node("False", 100, "b1"), pod: elsewhere, want: open},
		"a week passes":                           {from: open, now: week, node: silent, want: end(Expired)},
		"another boot":                            {from: open, now: 105, node: node("False", 100, "b2"), pod: elsewhere, want: end(Rebooted)},
		"the same boot waits for Events":          {from: open, now: 105, node: back, pod: elsewhere, want: heard},
		"the same boot, and no Event":             {from: heard, now: 130, node: back, pod: elsewhere, want: overlap(19, 130, false)},
		"an Event from before the release":        {from: heard, now: 130, node: back, killed: -5, pod: elsewhere, want: overlap(19, 130, false)},
		"killed after the start":                  {from: open, now: 105, node: back, killed: 101, pod: elsewhere, want: overlap(19, 132, true)},
		"killed on a deleted Node":                {from: open, now: 105, killed: 101, pod: elsewhere, want: overlap(19, 132, true)},
		"killed, and rebooted since":              {from: open, now: 900, node: node("True", 800, "b2"), killed: 101, pod: elsewhere, want: overlap(19, 132, true)},
		"a replacement that has restarted":        {from: open, now: 130, node: back, killed: 101, pod: restarted, want: overlap(4, 132, true)},
		"killed before the start":                 {from: heard, now: 130, node: back, killed: 10, pod: elsewhere, want: overlap(19, 130, false)},
		"past its grace before the start":         {from: heard, now: 130, node: back, killed: 10, pod: running("n2", 50), want: end(NotReplaced)},
		"the same boot, and then rebooted":        {from: heard, now: 130, node: node("True", 125, "b2"), pod: elsewhere, want: overlap(19, 130, false)},
		"a replacement that started after return": {from: heard, now: 130, node: back, pod: running("n2", 110), want: end(NotReplaced)},
		"a replacement on the same node":          {from: heard, now: 130, node: back, killed: 101, pod: running("n1", 20), want: end(NotReplaced)},
		"a replacement that has not started":      {from: heard, now: 130, node: back, killed: 101, pod: &corev1.Pod{}, want: end(NotReplaced)},
		"no replacement":                          {from: heard, now: 130, node: back, want: end(NotReplaced)},
	} {
		m := Member{
			Entry:  &Entry{Act: Act{Node: "n1", BootID: "b1"}, Time: at(0), Last: at(0), ReadyChanged: at(changed)},
			Object: &Object{UID: "old", Fate: tc.from},
		}
		s := sighting{now: at(tc.now), node: tc.node}
		if tc.lingers {
			s.holder.uid = m.UID
		} else if tc.pod != nil {
			s.holder = holderOf(tc.pod)
		}
		if tc.killed != 0 {
			s.killed = at(tc.killed)
		}
		if diff := cmp.Diff(tc.want, next(m, s)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

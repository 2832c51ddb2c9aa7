package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
	"atmostone.io/atmostone/webhook/registration"
)

// seeHistory shows the open releases and overlaps of the object's members.
func (d *draft) seeHistory() {
	if d.historyFault != "" {
		d.see("history", "not read: "+d.historyFault, time.Time{})
	}
	var overlaps, releases []history.Member
	for _, member := range d.history.Unsettled() {
		if !d.concerns(member) {
			continue
		}
		if member.Overlap.Open() {
			overlaps = append(overlaps, member)
		} else {
			releases = append(releases, member)
		}
	}
	if len(overlaps) > 0 {
		// What is stuck now comes first, but that nothing is stuck does not.
		at := 0
		if len(d.Causes) > 0 {
			at = len(d.Summary)
		}
		d.Summary = slices.Insert(d.Summary, at, sentences(overlaps)...)
		d.found(Overlap)
		mark := history.MarkStep(overlaps...)
		mark.Commands[0].Needs = kinds.ConfigMap.Right("update", registration.CanaryNamespace(d.guard.Client()), history.Name)
		d.Steps = append(d.Steps, mark)
	}
	d.say(sentences(releases)...)
}

func sentences(members []history.Member) (lines []string) {
	for _, member := range members[:min(len(members), runbook.MaxListed)] {
		lines = append(lines, member.Sentence())
	}
	if more := len(members) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("kubectl atmostone history shows %d more.", more))
	}
	return lines
}

// concerns goes by name, since the pod on record is the one before the present one.
func (d *draft) concerns(member history.Member) bool {
	switch object := d.object.(type) {
	case *corev1.Node:
		return member.Entry.Node == object.Name || member.Overlap != nil && member.Overlap.NewNode == object.Name
	case *corev1.Namespace:
		return member.Namespace == object.Name
	case *corev1.Pod:
		return member.Namespace == object.Namespace && member.Name == object.Name
	case *appsv1.StatefulSet:
		ordinal, named := strings.CutPrefix(member.Name, object.Name+"-")
		_, err := strconv.ParseUint(ordinal, 10, 32)
		return member.Namespace == object.Namespace && named && err == nil
	}
	return slices.ContainsFunc(d.pods, func(pod *corev1.Pod) bool { return member.Namespace == pod.Namespace && member.Name == pod.Name })
}

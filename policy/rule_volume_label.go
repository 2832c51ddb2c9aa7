package policy

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// This part of the rule volume records each change to one of the guard's labels on a namespace or a claim.

type labelSituation struct{ misspelt, removed bool }

func (s labelSituation) table() verdict {
	switch {
	case s.misspelt:
		return warn(ReasonLabelMisspelt)
	case s.removed:
		return warn(ReasonLabelRemoved)
	default:
		return admit(ReasonLabelSet)
	}
}

type labelFinding struct {
	labelSituation
	hazard
	sentences []string
}

func (in *inquiry) observeLabels() finding {
	f := labelFinding{hazard: hazard{object: in.request.subject()}}
	ref, after := kinds.RefTo(f.object), in.request.Object.GetLabels()
	var before map[string]string
	if in.request.Old != nil {
		before = in.request.Old.GetLabels()
	}
	for _, key := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		was, had := before[key]
		is, has := after[key]
		// A set copies its selector's labels to its claims, and a marker may be among them.
		isMarker := key == GuardLabel || in.config.HasMarker(key)
		if !strings.HasPrefix(key, disks.LabelPrefix) || had == has && was == is || isMarker {
			continue
		}
		on := ref.Noun()
		switch values := labelValues(f.object, key); {
		case has && values == nil:
			f.misspelt = true
			f.sentences = append(f.sentences, fmt.Sprintf("The label %s on %s means nothing to atmostone. "+
				"Its labels are %s and, on a namespace, %s and %[4]s.RULE.",
				key, on, disks.ProtectLabel, ModeLabel))
		case has && !slices.Contains(values, is):
			f.misspelt = true
			f.sentences = append(f.sentences, fmt.Sprintf("The label %s=%s on %s is ignored: its value must be one of %s.",
				key, is, on, strings.Join(values, ", ")))
		case has && (key != disks.ProtectLabel || was != "true"):
			f.sentences = append(f.sentences, fmt.Sprintf("The label %s=%s was set on %s.", key, is, on))
		case slices.Contains(values, was):
			f.removed = true
			f.sentences = append(f.sentences, fmt.Sprintf("%s no longer has the label %s=%s. If that is a mistake, set it again.",
				on, key, was))
		}
	}
	if len(f.sentences) == 0 {
		return nil
	}
	return f
}

// labelValues returns nil for a key that means nothing on the object.
func labelValues(object metav1.Object, key string) []string {
	_, isNamespace := object.(*corev1.Namespace)
	switch {
	case key == disks.ProtectLabel:
		return []string{"true", "false"}
	case isNamespace && (key == ModeLabel || slices.ContainsFunc(Rules(), func(rule Rule) bool { return key == ModeLabelOf(rule) })):
		return modeNames
	}
	return nil
}

func (f labelFinding) describe(*inquiry, verdict) (m message) {
	m.add(f.sentences[:min(len(f.sentences), runbook.MaxListed)]...)
	return m
}

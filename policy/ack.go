package policy

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// AckState says whether an acknowledgement counts. Only AckValid does.
type AckState int

const (
	AckAbsent AckState = iota
	AckWrongValue
	AckInherited
	AckExpired
	AckValid
	AckNoReason
)

var ackStateNames = []string{
	AckAbsent: "absent", AckWrongValue: "wrong_value", AckInherited: "inherited", AckExpired: "expired", AckValid: "valid",
	AckNoReason: "no_reason",
}

func (s AckState) String() string { return ackStateNames[s] }

func (s AckState) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func (s *AckState) UnmarshalText(text []byte) error { return parseName(s, ackStateNames, text) }

// Acknowledgement is a person's word, on one object, that they accept a risk.
type Acknowledgement struct {
	State AckState  `json:"state"`
	Key   string    `json:"key"`
	On    kinds.Ref `json:"on"`
	// Set is when it was set, if that is known.
	Set    time.Time `json:"set,omitzero"`
	Reason string    `json:"reason,omitempty"`

	// leftovers are the keys to remove before a plain annotation would count.
	leftovers   []string
	dating      dating
	judged      time.Time
	origin      origin
	disproved   bool
	needsReason bool
}

// On judges the acknowledgement of this risk on a stored object.
func (r Risk) On(object metav1.Object, now time.Time, lifetime time.Duration) Acknowledgement {
	ack := r.Written(object)
	if !AckExpires(object) {
		return ack
	}
	for _, other := range RisksOn(object) {
		// Where one manager owns both, removing ours alone would make the other look new.
		if ack.State != AckAbsent && other != r && other.Written(object).State == AckValid && originOf(object, other.Key(), now).estimated {
			ack.leftovers = append(ack.leftovers, other.Key())
		}
	}
	if ack.dating, ack.judged = datingOf(object, ack.Key), now; ack.State != AckValid {
		return ack
	}
	ack.origin = originOf(object, ack.Key, now)
	switch ack.Set = ack.origin.set; {
	case !ack.Set.IsZero() && now.Sub(ack.Set) > lifetime:
		ack.State = AckExpired
	case ack.origin.inherited:
		ack.State = AckInherited
	}
	return ack
}

// justWrittenByKubectl reports whether its date is that of a write by kubectl, a moment ago.
func (a Acknowledgement) justWrittenByKubectl() bool {
	return a.origin.byKubectl && a.judged.Sub(a.Set) < moment
}

// covering counts one that has expired since, if it was valid at the time of an earlier delete.
func (a Acknowledgement) covering(deleted time.Time, lifetime time.Duration) Acknowledgement {
	before := max(a.Set.Sub(deleted), a.origin.lastWrite.Sub(deleted)) < time.Second // The delete's time is cut to the second.
	if a.State == AckExpired && !a.origin.inherited && before && deleted.Sub(a.Set) <= lifetime {
		a.State = AckValid
	}
	return a
}

// Written judges the annotations alone, without asking who wrote them or when.
func (r Risk) Written(object metav1.Object) Acknowledgement {
	annotations := object.GetAnnotations()
	ack := Acknowledgement{Key: string(r), On: kinds.RefTo(object), Reason: OwnReason(annotations[AckReasonKey])}
	for _, key := range []string{ack.Key, AckUIDKey, AckReasonKey, AckTimeKey} {
		if _, ok := annotations[key]; ok {
			ack.leftovers = append(ack.leftovers, key)
		}
	}
	value, present := annotations[ack.Key]
	uid, bound := annotations[AckUIDKey]
	switch {
	case !present:
		ack.State = AckAbsent
	case value != AckAccepted:
		ack.State = AckWrongValue
	case bound && uid != string(object.GetUID()):
		ack.State = AckInherited
	default:
		ack.State = AckValid
	}
	return ack
}

// Problem says why an acknowledgement that is there does not count. Otherwise it is empty.
func (a Acknowledgement) Problem(now time.Time) string {
	switch a.State {
	case AckWrongValue:
		return fmt.Sprintf("The annotation %s on %s does not count: its value must be exactly %q.", a.Key, a.On, AckAccepted)
	case AckInherited:
		return fmt.Sprintf("The annotation %s on %s does not count: it was copied from a template, a manifest or a backup.", a.Key, a.On)
	case AckNoReason:
		return fmt.Sprintf("The annotation %s on %s does not count: it needs a reason of your own, in %s.", a.Key, a.On, AckReasonKey)
	case AckExpired:
		age := runbook.Age(now.Sub(a.Set))
		switch {
		case a.origin.estimated:
			return fmt.Sprintf("The annotation %s on %s does not count: nothing shows when it was set, "+
				"so it is taken to be as old as the object, %s.", a.Key, a.On, age)
		case a.disproved:
			return fmt.Sprintf("The annotation %s on %s has ended: the node has been running since it was set, %s ago.", a.Key, a.On, age)
		}
		return fmt.Sprintf("The annotation %s on %s has expired: it was set %s ago.", a.Key, a.On, age)
	default:
		return ""
	}
}

// Commands set the acknowledgement afresh.
func (a Acknowledgement) Commands() []runbook.Command { return acknowledgeAll(a) }

// acknowledgeAll returns the commands for objects of one kind and namespace. Annotating with the same value
// changes nothing, so whatever is there is removed first.
func acknowledgeAll(acks ...Acknowledgement) []runbook.Command {
	var others, removals []string
	for i, ack := range acks {
		if i > 0 {
			others = append(others, ack.On.Name)
		}
		for _, key := range ack.leftovers {
			if !slices.Contains(removals, key+"-") {
				removals = append(removals, key+"-")
			}
		}
	}
	annotate := func(changes ...string) runbook.Command {
		return acks[0].On.Kubectl("annotate", slices.Concat(others, changes)...)
	}
	set := []string{acks[0].Key + "=" + AckAccepted}
	if acks[0].needsReason {
		set = append(set, AckReasonKey+"="+ReasonPlaceholder)
	}
	if slices.ContainsFunc(acks, func(a Acknowledgement) bool { return a.dating == withTime }) {
		set = append(set, AckTimeKey+"="+acks[0].judged.UTC().Format(time.RFC3339))
	}
	if slices.ContainsFunc(acks, func(a Acknowledgement) bool { return a.dating == withManager }) {
		set = append(set, "--field-manager="+acks[0].Key)
	}
	if len(removals) == 0 {
		return []runbook.Command{annotate(set...)}
	}
	return []runbook.Command{annotate(removals...), annotate(set...)}
}

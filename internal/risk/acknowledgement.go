package risk

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/enum"
	"atmostone.io/atmostone/internal/kinds"
	"atmostone.io/atmostone/internal/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// AckState says whether an acknowledgement counts. Only Valid does.
type AckState int

// The states of an acknowledgement.
const (
	Absent AckState = iota
	WrongValue
	Inherited
	Expired
	Valid
	NoReason
)

var stateNames = []string{Absent: "absent", WrongValue: "wrong_value", Inherited: "inherited", Expired: "expired", Valid: "valid", NoReason: "no_reason"}

func (s AckState) String() string { return stateNames[s] }

// MarshalText writes the state's name.
func (s AckState) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads it back.
func (s *AckState) UnmarshalText(text []byte) error { return enum.Parse(s, stateNames, text) }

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
	disproved   bool
	needsReason bool
}

// On judges the acknowledgement of this risk on a stored object.
func (r Risk) On(object metav1.Object, now time.Time, lifetime time.Duration) Acknowledgement {
	ack := r.Written(object)
	if !Expires(object) || ack.State != Valid {
		return ack
	}
	var inherited bool
	ack.Set, inherited = provenance(object, ack.Key)
	switch {
	case inherited:
		ack.State = Inherited
	case !ack.Set.IsZero() && now.Sub(ack.Set) > lifetime:
		ack.State = Expired
	}
	return ack
}

// UnlessDisproved ends an acknowledgement on a Node whose Ready condition and Lease have both changed
// since. It was about an earlier failure. A Lease that cannot be read may have changed.
func UnlessDisproved(ack Acknowledgement, node *corev1.Node, lease func() machine.Observation) Acknowledgement {
	if ack.State != Valid || ack.Set.IsZero() || !machine.Of(node).From(machine.Condition).At.After(ack.Set) {
		return ack
	}
	if seen := lease(); seen.Reading == machine.Unknown || seen.Reading != machine.Ahead && seen.At.After(ack.Set) {
		ack.State, ack.disproved = Expired, true
	}
	return ack
}

// RequireReason applies the setting of that name: the acknowledgement then counts only with a reason,
// and its commands have a place for one.
func RequireReason(a Acknowledgement, required bool) Acknowledgement {
	a.needsReason = required
	if required && a.State == Valid && a.Reason == "" {
		a.State = NoReason
	}
	return a
}

// Written judges the annotations alone, without asking who wrote them or when.
func (r Risk) Written(object metav1.Object) Acknowledgement {
	annotations := object.GetAnnotations()
	ack := Acknowledgement{Key: string(r), On: kinds.RefTo(object), Reason: OwnReason(annotations[ReasonKey])}
	for _, key := range []string{ack.Key, UIDKey, ReasonKey, TimeKey} {
		if _, ok := annotations[key]; ok {
			ack.leftovers = append(ack.leftovers, key)
		}
	}
	value, present := annotations[ack.Key]
	uid, bound := annotations[UIDKey]
	switch {
	case !present:
		ack.State = Absent
	case value != Accepted:
		ack.State = WrongValue
	case bound && uid != string(object.GetUID()):
		ack.State = Inherited
	default:
		ack.State = Valid
	}
	return ack
}

// provenance returns when the annotation was last written by somebody who can vouch, and whether
// only controllers have written it.
func provenance(object metav1.Object, key string) (set time.Time, inherited bool) {
	var vouched bool
	for _, entry := range object.GetManagedFields() {
		var fields managedFields
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		if _, owns := fields.Metadata.Annotations["f:"+key]; !owns {
			continue
		}
		// An operator that wrote a pod's containers copied the annotation from a template too.
		operator := fields.Spec.Containers != nil && !strings.HasPrefix(entry.Manager, "kubectl")
		if operator || entry.Manager == "kube-controller-manager" {
			inherited = true
			continue
		}
		vouched = true
		if entry.Time != nil && entry.Time.After(set) {
			set = entry.Time.Time
		}
	}
	if set.IsZero() {
		set, _ = time.Parse(time.RFC3339, object.GetAnnotations()[TimeKey])
	}
	return set, inherited && !vouched
}

// managedFields is the part of a FieldsV1 that provenance reads.
type managedFields struct {
	Metadata struct {
		Annotations map[string]jsontext.Value `json:"f:annotations"`
	} `json:"f:metadata"`
	Spec struct {
		Containers *struct{} `json:"f:containers"`
	} `json:"f:spec"`
}

// Problem says why an acknowledgement that is there does not count. Otherwise it is empty.
func (a Acknowledgement) Problem(now time.Time) string {
	switch a.State {
	case WrongValue:
		return fmt.Sprintf("%s on %s does not count: its value must be exactly %q.", a.Key, a.On, Accepted)
	case Inherited:
		return fmt.Sprintf("%s on %s does not count: it was inherited, not set on this object.", a.Key, a.On)
	case NoReason:
		return fmt.Sprintf("%s on %s does not count: it needs a reason of your own, in %s.", a.Key, a.On, ReasonKey)
	case Expired:
		if a.disproved {
			return fmt.Sprintf("%s on %s has ended: the node has been running since it was set, %s ago.", a.Key, a.On, runbook.Age(now.Sub(a.Set)))
		}
		return fmt.Sprintf("%s on %s has expired: it was set %s ago.", a.Key, a.On, runbook.Age(now.Sub(a.Set)))
	default:
		return ""
	}
}

// Commands set the acknowledgement afresh.
func (a Acknowledgement) Commands() []string { return SetAll(a) }

// SetAll returns the commands for objects of one kind and namespace. Annotating with the same value
// changes nothing, so whatever is there is removed first.
func SetAll(acks ...Acknowledgement) []string {
	words, removals := []string{"annotate", acks[0].On.Resource()}, []string(nil)
	for _, ack := range acks {
		words = append(words, ack.On.Name)
		for _, key := range ack.leftovers {
			if !slices.Contains(removals, key+"-") {
				removals = append(removals, key+"-")
			}
		}
	}
	annotate := func(changes ...string) string {
		return runbook.Kubectl(acks[0].On.Namespace, slices.Concat(words, changes)...)
	}
	set := []string{acks[0].Key + "=" + Accepted}
	if acks[0].needsReason {
		set = append(set, ReasonKey+"="+ReasonPlaceholder)
	}
	if len(removals) == 0 {
		return []string{annotate(set...)}
	}
	return []string{annotate(removals...), annotate(set...)}
}

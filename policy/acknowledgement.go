package policy

import (
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/runbook"
)

// The acknowledgements. Each counts only with the exact value AckValue, and neither stands in for
// the other.
const (
	AckAtMostOne = "ack-at-most-one-risk"
	AckDataLoss  = "ack-data-loss-risk"
	AckValue     = "true"
)

// Optional annotations that go with an acknowledgement.
const (
	// AckUID binds it to one object, so that a copy of the object does not carry it.
	AckUID = "atmostone.io/ack-uid"
	// AckReason is free text for the audit trail.
	AckReason = "atmostone.io/ack-reason"
	// AckTime, in RFC 3339, gives its age where managedFields does not. Changing it is a renewal.
	AckTime = "atmostone.io/ack-time"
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
)

func (s AckState) String() string {
	return [...]string{
		Absent: "absent", WrongValue: "wrong_value", Inherited: "inherited", Expired: "expired", Valid: "valid",
	}[s]
}

// MarshalText writes the state's name.
func (s AckState) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Acknowledgement is a person's word, on one object, that they accept a risk.
type Acknowledgement struct {
	State AckState `json:"state"`
	Key   string   `json:"key"`
	On    Ref      `json:"on"`
	// Set is when it was set, if that is known.
	Set    time.Time `json:"set,omitzero"`
	Reason string    `json:"reason,omitempty"`

	// leftovers are the keys to remove before a plain annotation would count.
	leftovers []string
}

// AckKey returns the acknowledgement that belongs on the object.
func AckKey(object metav1.Object) string {
	switch object.(type) {
	case *corev1.PersistentVolumeClaim, *corev1.PersistentVolume:
		return AckDataLoss
	}
	return AckAtMostOne
}

// AckExpires is false for a StatefulSet, on which an acknowledgement stands for good.
func AckExpires(object metav1.Object) bool {
	_, isSet := object.(*appsv1.StatefulSet)
	return !isSet
}

// Acknowledgement judges the acknowledgement on a stored object.
func (c Config) Acknowledgement(object metav1.Object, now time.Time) Acknowledgement {
	ack := written(object)
	if !AckExpires(object) || ack.State != Valid {
		return ack
	}
	var inherited bool
	ack.Set, inherited = provenance(object, ack.Key)
	switch {
	case inherited:
		ack.State = Inherited
	case !ack.Set.IsZero() && now.Sub(ack.Set) > c.AcknowledgementTTL:
		ack.State = Expired
	}
	return ack
}

// written judges the annotations alone, without asking who wrote them or when.
func written(object metav1.Object) Acknowledgement {
	annotations := object.GetAnnotations()
	ack := Acknowledgement{Key: AckKey(object), On: RefTo(object), Reason: runbook.Excerpt(annotations[AckReason])}
	for _, key := range []string{ack.Key, AckUID, AckReason, AckTime} {
		if _, ok := annotations[key]; ok {
			ack.leftovers = append(ack.leftovers, key)
		}
	}
	value, present := annotations[ack.Key]
	uid, bound := annotations[AckUID]
	switch {
	case !present:
		ack.State = Absent
	case value != AckValue:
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
		set, _ = time.Parse(time.RFC3339, object.GetAnnotations()[AckTime])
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
		return fmt.Sprintf("%s on %s does not count: its value must be exactly %q.", a.Key, a.On, AckValue)
	case Inherited:
		return fmt.Sprintf("%s on %s does not count: it was inherited, not set on this object.", a.Key, a.On)
	case Expired:
		return fmt.Sprintf("%s on %s has expired: it was set %s ago.", a.Key, a.On, runbook.Age(now.Sub(a.Set)))
	default:
		return ""
	}
}

// Commands set the acknowledgement afresh. Annotating with the same value changes nothing, so
// whatever is there is removed first.
func (a Acknowledgement) Commands() []string {
	set := a.On.Kubectl("annotate", a.Key+"="+AckValue)
	if len(a.leftovers) == 0 {
		return []string{set}
	}
	var removals []string
	for _, key := range a.leftovers {
		removals = append(removals, key+"-")
	}
	return []string{a.On.Kubectl("annotate", removals...), set}
}

package ack

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

// annotations are set, or removed where the value is nil.
type annotations map[string]*string

// patch is both a server-side apply and a merge patch. Its UID keeps either from creating the object,
// or from landing on a replacement of the same name.
type patch struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name        string      `json:"name"`
		UID         types.UID   `json:"uid"`
		Annotations annotations `json:"annotations"`
	} `json:"metadata"`
}

// set uses server-side apply, because the guard dates an acknowledgement by the managers that own it, and
// only an apply takes a share in a value that stays the same.
func (c Change) set(ctx context.Context, session *kube.Session, config policy.Config, object Object, now time.Time) error {
	// The two risks share the annotations for the UID and the reason. Ours must not make the other one count.
	if other := config.CheckReason(c.other(object)); other.State == policy.AckInherited || other.State == policy.AckNoReason {
		if err := c.send(ctx, session, object, types.MergePatchType, annotations{other.Key: nil}); err != nil {
			return err
		}
	}
	return c.send(ctx, session, object, types.ApplyPatchType, annotations{
		string(c.risk(object)): new(policy.AckAccepted),
		policy.AckUIDKey:       new(string(object.GetUID())),
		policy.AckReasonKey:    &c.Reason,
		// Nanoseconds make each run a change, which the guard records.
		policy.AckTimeKey: new(now.UTC().Format(time.RFC3339Nano)),
	})
}

// remove uses a merge patch, because an apply gives up only its own share.
func (c Change) remove(ctx context.Context, session *kube.Session, object Object) error {
	gone := annotations{string(c.risk(object)): nil}
	if c.other(object).State == policy.AckAbsent {
		gone[policy.AckUIDKey], gone[policy.AckReasonKey], gone[policy.AckTimeKey] = nil, nil, nil
	}
	return c.send(ctx, session, object, types.MergePatchType, gone)
}

// other returns the acknowledgement of the risk that this change is not about, on an object that can carry both.
func (c Change) other(object Object) policy.Acknowledgement {
	risks := policy.RisksOn(object.Object)
	if i := slices.IndexFunc(risks, func(r policy.Risk) bool { return r != c.risk(object) }); i >= 0 {
		return risks[i].Written(object.Object)
	}
	return policy.Acknowledgement{}
}

func (c Change) send(ctx context.Context, session *kube.Session, object Object, how types.PatchType, changes annotations) error {
	ref := kinds.RefTo(object.Object)
	body := patch{APIVersion: ref.APIVersion, Kind: ref.Kind}
	body.Metadata.Name, body.Metadata.UID, body.Metadata.Annotations = ref.Name, ref.UID, changes
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: kube.FieldManager, DryRun: kube.DryRun(c.DryRun)}
	// An apply removes what its manager set before, and renews what it keeps. So a second risk has a manager of its own.
	if c.risk(object) != policy.RiskOf(object.Object) {
		options.FieldManager += "-data-loss"
	}
	if how == types.ApplyPatchType {
		options.Force = new(true)
	}
	_, err = session.Headers(object.kind, ref.Namespace).Patch(ctx, ref.Name, how, data, options)
	return err
}

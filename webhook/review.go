package webhook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	admissionv1 "k8s.io/api/admission/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

// Review is one call from the API server.
type Review struct {
	UID         types.UID
	SubResource string
	DryRun      bool
	// WantsTokens is whether the caller is the plugin, asking what the guard sees.
	WantsTokens bool
	Request     policy.Request
}

type envelope struct {
	APIVersion string  `json:"apiVersion"`
	Kind       string  `json:"kind"`
	Request    request `json:"request"`
}

type request struct {
	UID         types.UID               `json:"uid"`
	Kind        metav1.GroupVersionKind `json:"kind"`
	SubResource string                  `json:"subResource"`
	Name        string                  `json:"name"`
	Namespace   string                  `json:"namespace"`
	Operation   admissionv1.Operation   `json:"operation"`
	UserInfo    struct {
		Username string `json:"username"`
	} `json:"userInfo"`
	DryRun  bool `json:"dryRun"`
	Options struct {
		GracePeriodSeconds *int64                     `json:"gracePeriodSeconds"`
		Propagation        metav1.DeletionPropagation `json:"propagationPolicy"`
		OrphanDependents   *bool                      `json:"orphanDependents"`
		DryRun             jsontext.Value             `json:"dryRun"`
	} `json:"options"`
	Object    object `json:"object"`
	OldObject object `json:"oldObject"`
}

// object is decoded as the request's kind. The API server names that first; otherwise the text waits for it.
type object struct {
	kind    *metav1.GroupVersionKind
	waiting jsontext.Value
	present bool
	decoded metav1.Object
}

func (o *object) UnmarshalJSONFrom(d *jsontext.Decoder) (err error) {
	o.present = d.PeekKind() != 'n'
	kind := cmp.Or(kinds.Named(schema.GroupKind{Group: o.kind.Group, Kind: o.kind.Kind}), kinds.DataOwner)
	switch {
	case o.present && o.kind.Kind == "":
		return json.UnmarshalDecode(d, &o.waiting)
	case !o.present:
		return d.SkipValue()
	}
	o.decoded, err = kind.Decode(d)
	if typed, ok := o.decoded.(schema.ObjectKind); ok && kind.Custom {
		typed.SetGroupVersionKind(schema.GroupVersionKind(*o.kind))
	}
	return err
}

func (o *object) finish() error {
	if o.waiting == nil || o.kind.Kind == "" {
		return nil
	}
	return o.UnmarshalJSONFrom(jsontext.NewDecoder(bytes.NewBuffer(o.waiting)))
}

func (o *object) named() bool {
	return o.decoded != nil && o.decoded.GetName() != ""
}

// Decode reads a review in one pass, and keeps only what the rules read. The result shares no memory with data.
// Keys match case-sensitively, as they do in the API server, and a duplicate key is an error.
func Decode(data []byte) (Review, error) {
	var e envelope
	r := &e.Request
	r.Object.kind, r.OldObject.kind = &r.Kind, &r.Kind
	if err := json.Unmarshal(data, &e); err != nil {
		return Review{}, err
	}
	if err := errors.Join(r.Object.finish(), r.OldObject.finish()); err != nil {
		return Review{}, err
	}
	if err := e.check(); err != nil {
		return Review{}, err
	}
	review := Review{
		UID: r.UID, SubResource: r.SubResource, DryRun: r.DryRun, WantsTokens: r.DryRun && policy.AsksForDigest(r.Options.DryRun),
		Request: policy.Request{Operation: r.Operation, User: r.UserInfo.Username},
	}
	if r.Operation != admissionv1.Create {
		review.Request.Old = r.OldObject.decoded
	}
	if r.Operation == admissionv1.Delete {
		review.Request.Grace, review.Request.Propagation = r.Options.GracePeriodSeconds, r.Options.Propagation
		if orphan := r.Options.OrphanDependents; orphan != nil && *orphan {
			review.Request.Propagation = metav1.DeletePropagationOrphan
		} else if orphan != nil {
			review.Request.Propagation = metav1.DeletePropagationBackground
		}
		return review, nil
	}
	review.Request.Object = r.Object.decoded
	if eviction, ok := r.Object.decoded.(*policyv1.Eviction); ok {
		// The body may leave out what the URL says, and its dry run may stand only in its options.
		eviction.Namespace, eviction.Name = r.Namespace, r.Name
		if options := eviction.DeleteOptions; options != nil {
			review.Request.Grace, review.DryRun = options.GracePeriodSeconds, r.DryRun || len(options.DryRun) > 0
		}
	}
	return review, nil
}

// check refuses a review in which a missing part would read as a harmless request.
func (e *envelope) check() error {
	if e.APIVersion != admissionv1.SchemeGroupVersion.String() || e.Kind != "AdmissionReview" {
		return errors.New("the body is not an admission.k8s.io/v1 AdmissionReview")
	}
	r := &e.Request
	switch {
	case r.UID == "" && r.Operation == "":
		return errors.New("the review has no request")
	case r.UID == "":
		return errors.New("the request has no uid")
	case r.Kind.Kind == "":
		return errors.New("the request has no kind")
	case r.Operation != admissionv1.Create && r.Operation != admissionv1.Update && r.Operation != admissionv1.Delete:
		return errors.New("the request's operation is not CREATE, UPDATE or DELETE")
	case r.SubResource == "eviction" && (r.Name == "" || r.Namespace == ""):
		return errors.New("the eviction names no pod")
	case r.Operation != admissionv1.Delete && (!r.Object.present || r.SubResource != "eviction" && !r.Object.named()):
		return fmt.Errorf("the %s request has no object", r.Operation)
	case r.Operation != admissionv1.Create && !r.OldObject.named():
		return fmt.Errorf("the %s request has no oldObject", r.Operation)
	}
	return nil
}

package webhook

import (
	"encoding/json"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/policy"
)

// response admits a request that no rule guards.
func response(rev Review, d *policy.Decision) *admissionv1.AdmissionResponse {
	r := &admissionv1.AdmissionResponse{UID: rev.UID, Allowed: true}
	if d == nil {
		return r
	}
	if d.Outcome == policy.Deny {
		code := http.StatusForbidden
		if d.Hazard == policy.ReasonPodUnreadable {
			// Whatever evicts tries again after this code, and gives up after any other.
			code = http.StatusTooManyRequests
		}
		r = denial(rev.UID, code, d.Runbook.String())
	} else {
		r.Warnings = d.Warnings
	}
	if rev.WantsTokens {
		// They come first, since the API server drops the last warnings of a long reply.
		r.Warnings = append(d.Tokens(), r.Warnings...)
	}
	r.AuditAnnotations = auditAnnotations(d)
	return r
}

var statusReasons = map[int]metav1.StatusReason{
	http.StatusForbidden:          metav1.StatusReasonForbidden,
	http.StatusTooManyRequests:    metav1.StatusReasonTooManyRequests,
	http.StatusServiceUnavailable: metav1.StatusReasonServiceUnavailable,
}

func denial(uid types.UID, code int, message string) *admissionv1.AdmissionResponse {
	return &admissionv1.AdmissionResponse{UID: uid, Result: &metav1.Status{
		Status: metav1.StatusFailure, Code: int32(code), Reason: statusReasons[code], Message: message,
	}}
}

func respond(w http.ResponseWriter, response *admissionv1.AdmissionResponse) {
	w.Header().Set("Content-Type", "application/json")
	// A write fails only when the API server has gone, and then its failurePolicy has decided.
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Response: response,
	})
}

// fault is why a review got no decision.
type fault struct {
	cause cause
	err   error
}

// cause is a metric label.
type cause string

const (
	causeMethod     cause = "method"
	causeMalformed  cause = "malformed"
	causeTooLarge   cause = "too_large"
	causeStalled    cause = "stalled"
	causeOverloaded cause = "overloaded"
	causeInternal   cause = "internal"
)

var statusOf = map[cause]int{
	causeMethod:     http.StatusMethodNotAllowed,
	causeMalformed:  http.StatusBadRequest,
	causeTooLarge:   http.StatusRequestEntityTooLarge,
	causeStalled:    http.StatusRequestTimeout,
	causeOverloaded: http.StatusServiceUnavailable,
	causeInternal:   http.StatusInternalServerError,
}

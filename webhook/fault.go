package webhook

import "net/http"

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

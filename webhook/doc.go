// Package webhook answers the API server: it decodes a review, has the policy decide, and records the
// decision.
//
// It has its own http.Handler on controller-runtime's server. That library's admission.Webhook turns a
// fault into a denial even under failurePolicy Ignore, and has no deadline or memory bound for a body.
// Here a fault is an HTTP error, so that the entry's failurePolicy decides.
package webhook

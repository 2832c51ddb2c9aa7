package webhook

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"

	"atmostone.io/atmostone/internal/risk"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/runbook"
)

// DecisionEventsPerSecond is slow on purpose: when a zone fails, the API server has better things to do, and the log has every decision.
const DecisionEventsPerSecond = 10

// NewEvents returns a recorder that sends Events in the background, one at a time, until the context ends. It drops what it cannot queue.
func NewEvents(ctx context.Context, config *rest.Config, perSecond int) (record.EventRecorder, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst, config.RateLimiter = float32(perSecond), 5*perSecond, nil
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the API server: %w", err)
	}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(record.CorrelatorOptions{
		LRUCacheSize: 256,
		// By reason too, so that a run of denials does not use up the Event of the override after them.
		SpamKeyFunc: func(e *corev1.Event) string { return string(e.InvolvedObject.UID) + e.InvolvedObject.Name + e.Reason },
	}))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: client.Events("")})
	return broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "atmostone"}), nil
}

var eventReasons = map[policy.Outcome]string{
	policy.Deny: "Denied", policy.WouldDeny: "WouldDeny", policy.Warn: "Warned", policy.Admit: "Admitted",
}

func sendEvent(events record.EventRecorder, user string, d *policy.Decision) {
	eventType, reason := corev1.EventTypeWarning, eventReasons[d.Outcome]
	if d.Outcome == policy.Admit {
		eventType = corev1.EventTypeNormal
	}
	message := fmt.Sprintf("%s, by %s: %s", d.Rule, runbook.Excerpt(user), runbook.Excerpt(d.Runbook.Facts[0]))
	switch {
	case d.Reason == policy.ReasonAcknowledged:
		reason = "Overridden"
	case d.Rule == policy.RuleAcknowledgement:
		reason = "Acknowledged"
	}
	if d.Acknowledgement.State == risk.Valid && d.Acknowledgement.Reason != "" {
		message += " Reason given: " + d.Acknowledgement.Reason
	}
	object := &corev1.ObjectReference{
		APIVersion: d.Object.APIVersion, Kind: d.Object.Kind, Namespace: d.Object.Namespace, Name: d.Object.Name, UID: d.Object.UID,
	}
	events.Event(object, eventType, reason, runbook.Printable(message))
}

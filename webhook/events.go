package webhook

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"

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
		// Every Event counts as one of a series, which its first repeat then updates with the newest message.
		MaxEvents: 1, MessageFunc: func(e *corev1.Event) string { return e.Message },
		KeyFunc: func(e *corev1.Event) (series, _ string) {
			return about(e) + cmp.Or(e.Annotations[seriesKey], e.Message), ""
		},
		// By reason too, so that a run of denials does not use up the Event of the override after them.
		SpamKeyFunc: about,
	}))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: client.Events("")})
	return broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "atmostone"}), nil
}

// seriesKey tells the correlator what the repeats of an Event share, since their messages hold ages. It is not stored.
const seriesKey = "series"

func about(e *corev1.Event) string {
	o := e.InvolvedObject
	return strings.Join([]string{o.Kind, o.Namespace, o.Name, string(o.UID), e.Reason, ""}, "/")
}

var eventReasons = map[policy.Outcome]string{
	policy.Deny: "Denied", policy.WouldDeny: "WouldDeny", policy.Warn: "Warned", policy.Admit: "Admitted",
}

func sendEvent(events record.EventRecorder, request policy.Request, d *policy.Decision) {
	user := runbook.Excerpt(request.User)
	eventType, reason := corev1.EventTypeWarning, eventReasons[d.Outcome]
	if d.Outcome == policy.Admit {
		eventType = corev1.EventTypeNormal
	}
	message := fmt.Sprintf("%s, by %s: %s", d.Rule, user, runbook.Excerpt(d.Runbook.Facts[0]))
	switch {
	case d.Reason == policy.ReasonAcknowledged:
		reason = "Overridden"
	case d.Hazard == policy.ReasonAckSet:
		reason = "Acknowledged"
	}
	if d.Acknowledgement.State == policy.AckValid && d.Acknowledgement.Reason != "" {
		message += " Reason given: " + d.Acknowledgement.Reason
	}
	object := &corev1.ObjectReference{
		APIVersion: d.Object.APIVersion, Kind: d.Object.Kind, Namespace: d.Object.Namespace, Name: d.Object.Name, UID: d.Object.UID,
	}
	if d.Outcome == policy.Deny && request.Old == nil && request.Object.GetUID() == object.UID {
		object.UID = "" // Each attempt at a create gets a new one.
	}
	series := fmt.Sprint(d.Rule, "/", d.Hazard, "/", user, "/", d.Acknowledgement.Reason)
	events.AnnotatedEventf(object, map[string]string{seriesKey: series}, eventType, reason, "%s", runbook.Printable(message))
}

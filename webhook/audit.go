package webhook

import (
	"context"
	"log/slog"
	"time"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/runbook"
)

// record writes the audit trail. Every decision that counts passes through here, once. It must not block,
// and for a denial it may run after the answer: see settle.
func (h *Handler) record(ctx context.Context, c call) {
	h.metrics.decided(c.decision, c.DryRun, c.took)
	h.log.LogAttrs(ctx, slog.LevelInfo, "decision", logLine(c.Review, c.decision)...)
	if !c.DryRun {
		sendEvent(h.events, c.Request, c.decision)
	}
	if h.history != nil && !c.DryRun {
		h.history.Record(c.decision, c.Request.User, time.Now())
	}
}

func logLine(rev Review, d *policy.Decision) []slog.Attr {
	line := append(make([]slog.Attr, 0, 20),
		slog.String("rule", string(d.Rule)),
		slog.String("outcome", d.Outcome.String()),
		slog.String("reason", string(d.Reason)),
		slog.String("hazard", string(d.Hazard)),
		slog.String("mode", d.Mode.String()),
		slog.Bool("dryRun", rev.DryRun),
		slog.String("user", rev.Request.User),
		slog.String("caller", d.Caller.String()),
		slog.String("operation", string(rev.Request.Operation)),
		slog.String("subresource", rev.SubResource),
		slog.String("review", string(rev.UID)),
		slog.Any("object", d.Object),
		slog.String("summary", d.Runbook.Facts[0]),
	)
	if d.Node != nil {
		line = append(line, slog.Any("node", d.Node), slog.String("witness", string(d.Node.WitnessResult())))
	}
	if d.Acknowledgement.Key != "" {
		line = append(line, slog.Any("acknowledgement", d.Acknowledgement), slog.Bool("setsAcknowledgement", d.SetsAcknowledgement))
	}
	if len(d.RemovedFinalizers) > 0 {
		line = append(line, slog.Any("removedFinalizers", d.RemovedFinalizers))
	}
	if len(d.Others) > 0 {
		line = append(line, slog.Any("otherRules", d.Others))
	}
	if d.Hint != "" {
		line = append(line, slog.String("hint", d.Hint))
	}
	return line
}

// auditAnnotations go into the API server's audit log. It puts the entry's name and a "/" before each key.
func auditAnnotations(d *policy.Decision) map[string]string {
	annotations := map[string]string{
		"rule": string(d.Rule), "outcome": d.Outcome.String(), "reason": string(d.Reason), "mode": d.Mode.String(),
	}
	if d.Node != nil {
		annotations["node"], annotations["node-state"], annotations["witness"] = d.Node.Name, d.Node.State.String(),
			string(d.Node.WitnessResult())
	}
	if ack := d.Acknowledgement; ack.State != policy.AckAbsent {
		annotations["acknowledgement"] = ack.State.String()
		if ack.Reason != "" {
			annotations["acknowledgement-reason"] = ack.Reason
		}
	}
	if len(d.RemovedFinalizers) > 0 {
		annotations["removed-finalizers"] = runbook.List(d.RemovedFinalizers)
	}
	return annotations
}

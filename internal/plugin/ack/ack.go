// Package ack sets, renews and removes acknowledgements.
package ack

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

// Kinds are what can carry an acknowledgement.
var Kinds = kube.Kinds{kinds.Pod, kinds.Node, kinds.Namespace, kinds.Claim, kinds.Volume, kinds.Set, kinds.KruiseSet, kinds.Attachment}

// Change is what to do to each object.
type Change struct {
	// DataLoss chooses that risk on an object that can carry both.
	DataLoss bool
	Remove   bool
	Reason   string
	DryRun   bool
}

// Validate refuses a reason that would not reach the audit trail as it was written.
func (c Change) Validate() error {
	switch {
	case c.Remove:
		return nil
	case strings.TrimSpace(c.Reason) == "":
		return errors.New("say why with --reason, which goes into the audit trail")
	}
	return kube.CheckReason(c.Reason)
}

// Apply changes each object. One that fails does not stop the rest. Once the context ends, it waits for the
// write in flight, so that the report says what is stored, and starts no other.
func (c Change) Apply(
	ctx context.Context, session *kube.Session, config policy.Config, objects []Object, progress *output.Progress,
) *Report {
	defer progress.Done()
	report := &Report{DryRun: c.DryRun, remove: c.Remove, now: session.Now()}
	for _, object := range objects {
		if ctx.Err() != nil {
			report.NotReached = append(report.NotReached, kinds.RefTo(object.Object))
			continue
		}
		report.Results = append(report.Results, c.applyTo(context.WithoutCancel(ctx), session, config, object, report.now))
		progress.Show(fmt.Sprintf("Done: %d of %d", len(report.Results), len(objects)))
	}
	return report
}

func (c Change) applyTo(ctx context.Context, session *kube.Session, config policy.Config, object Object, now time.Time) Result {
	was := config.Acknowledgement(session.View(ctx), c.risk(object), object.Object)
	result := Result{Object: was.On, Key: was.Key, Was: was.State, Action: c.action(was.State)}
	reply := kube.Send(ctx, func(ctx context.Context) error {
		if c.Remove {
			return c.remove(ctx, session, object)
		}
		return c.set(ctx, session, config, object, now)
	})
	result.Warnings = reply.Warnings
	if reply.Err != nil {
		result.Action, result.Error = Failed, reply.Err.Error()
	} else if !c.Remove && policy.AckExpires(object.Object) {
		result.Expires = now.Add(config.AcknowledgementTTL)
	}
	return result
}

func (c Change) risk(object Object) policy.Risk {
	if c.DataLoss {
		return policy.DataLoss
	}
	return policy.RiskOf(object.Object)
}

func (c Change) action(was policy.AckState) Action {
	switch {
	case c.Remove && was == policy.AckAbsent:
		return Unchanged
	case c.Remove:
		return Removed
	case was == policy.AckAbsent:
		return Set
	}
	return Renewed
}

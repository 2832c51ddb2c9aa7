// Package release is the safe recovery of a lost node: a person confirms that the machine is off, the
// out-of-service taint tells Kubernetes, and Kubernetes frees the pods and their volumes.
package release

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"k8s.io/client-go/util/retry"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
)

type Release struct {
	Session *kube.Session
	Guard   kube.Guard
	Node    string
	In      io.Reader
	Out     *output.Printer

	// MachineIsOff stands for the typed confirmation.
	MachineIsOff bool
	// Reason goes on the Node with the taint, from where the guard records it.
	Reason string
	DryRun bool
	// Wait follows the members, for at most Timeout. A Timeout of 0 is no limit.
	Wait    bool
	Timeout time.Duration
}

// Run releases the node. A node that already has the taint is only followed, so a run can be repeated.
func (r *Release) Run(ctx context.Context) (output.ExitCode, error) {
	before, err := r.survey(ctx)
	if err == nil {
		before, err = r.awaitPower(ctx, before)
	}
	if err != nil {
		return output.ExitError, err
	}
	if before.refused() {
		printRefusal(r.Out, before)
		return output.ExitFindings, nil
	}
	printSurvey(r.Out, before, r.Guard)
	after := before
	if !before.tainted() {
		printStakes(r.Out, before, r.Session.TakeCensus(ctx, nil))
		if err := r.confirm(ctx); err != nil {
			return output.ExitError, err
		}
		if after, err = r.taint(ctx, before); err != nil {
			return output.ExitError, err
		}
		if after.refused() {
			printRefusal(r.Out, after)
			return output.ExitFindings, nil
		}
	}
	printTaint(r.Out, before, after, r.DryRun)
	if r.Reason != "" && after.tainted() {
		r.Out.Say(output.Caution, "Your reason was not recorded: it goes with the taint.")
	}
	if r.DryRun {
		return output.ExitClean, nil
	}
	return r.follow(ctx, after)
}

// confirm takes the person's word that the machine is off.
func (r *Release) confirm(ctx context.Context) error {
	if r.MachineIsOff || r.DryRun {
		return nil
	}
	question := fmt.Sprintf("Once the machine is off, type the node's name (%s):", r.Node)
	return r.Out.Confirm(ctx, r.In, question, r.Node, "--machine-is-off")
}

// taint looks again, since the node may have come back while the person was away, and adds the taint
// to exactly what it saw. It returns that last survey, which has the taint only if somebody else added it.
func (r *Release) taint(ctx context.Context, confirmed survey) (current survey, err error) {
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if current, err = r.survey(ctx); err != nil || current.refused() || current.tainted() {
			return err
		}
		// An acknowledgement from before the node came back says nothing about that.
		if current.signOfLife() && !confirmed.signOfLife() {
			current.ack = policy.Acknowledgement{}
			return nil
		}
		if current.node.Node.UID != confirmed.node.Node.UID {
			return errors.New("another Node has taken its name since you were asked")
		}
		return r.Session.PatchNode(ctx, current.node.Node, current.addTaint(r.Reason, r.DryRun)).Err
	})
	if err != nil {
		return survey{}, fmt.Errorf("adding the out-of-service taint to %s: %w", r.Node, err)
	}
	return current, nil
}

// Undo lifts the taint.
func (r *Release) Undo(ctx context.Context) (output.ExitCode, error) {
	var current survey
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if current, err = r.read(ctx); err != nil || !current.tainted() {
			return err
		}
		return r.Session.PatchNode(ctx, current.node.Node, current.liftTaint(r.DryRun)).Err
	})
	if err != nil {
		return output.ExitError, fmt.Errorf("lifting the out-of-service taint from %s: %w", r.Node, err)
	}
	printUndo(r.Out, current, r.DryRun)
	return output.ExitClean, nil
}

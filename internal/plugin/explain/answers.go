package explain

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// ask answers an attempt by its dry run, or else by the plugin's own copy of the rules.
func (d *draft) ask(try attempt) Answer {
	d.attempts = append(d.attempts, try)
	request := try.request
	request.User = d.user
	answer := Answer{Request: try.what, Outcome: policy.Admit, Acknowledged: policy.Admit, Basis: Computed}
	if decision := policy.Evaluate(d.config, request, d.view); decision != nil {
		answer.Rule, answer.Outcome, answer.Acknowledged = decision.Rule, decision.Outcome, decision.Acknowledged
	}
	reply, sent := d.replies[try.what]
	switch _, callFailed := reply.CallFailure(); {
	case d.GuardDown && (callFailed || sent && reply.Err == nil):
		answer.Outcome, answer.Acknowledged, answer.Basis = policy.Admit, policy.Admit, DryRun
		if callFailed {
			answer.Outcome = policy.Deny
		}
		// Only the trash's webhook fails closed on an object that is acknowledged.
		if d.endsClaim(try) && d.config.Retention().On() {
			answer.Acknowledged = answer.Outcome
		}
	case d.GuardDown:
		// The rules say nothing of what the API server does without them.
		return Answer{}
	case d.endsClaim(try) && !reply.Forbidden() && d.trashHolds(try.request.Old):
		answer.Outcome, answer.Acknowledged, answer.Basis = policy.Deny, policy.Deny, DryRun
	case reply.Rule != "" && (reply.Err == nil || reply.Denied()):
		answer.Rule, answer.Outcome, answer.Acknowledged, answer.Basis = reply.Rule, reply.Outcome, reply.Acknowledged, DryRun
	case sent && reply.Err == nil && len(reply.Warnings)+len(reply.Observations) == 0:
		answer.Outcome, answer.Acknowledged, answer.Basis = policy.Admit, policy.Admit, DryRun
	default:
		answer.Forbidden = reply.Forbidden()
	}
	d.Answers = append(d.Answers, answer)
	return answer
}

// offer adds the way past the guard as a last step, where there is such a way.
func (d *draft) offer(answer Answer, object metav1.Object, text string, command runbook.Command) {
	if answer.Acknowledged.Refuses() {
		return
	}
	commands := []runbook.Command{command}
	if answer.Outcome.Refuses() {
		commands = slices.Insert(commands, 0, output.Acknowledge(kinds.RefTo(object)))
	}
	d.overrides = append(d.overrides, runbook.Do(text, commands...))
}

func (d *draft) answerForceDelete(pod *corev1.Pod) {
	if policy.AwaitsOnlyFinalizers(pod) {
		return
	}
	answer := d.ask(forceDelete(pod))
	force := kinds.RefTo(pod).Kubectl("delete", "--force")
	stuckOnNode := slices.ContainsFunc(d.Causes, func(c Cause) bool {
		return c == SilentNode || c == StoppedNode || c == StopHangs || c == UnmountHangs
	})
	switch {
	case !stuckOnNode:
	case len(d.atRisk) > 0 && (!d.Node.State.Stopped() || d.Node.Life == machine.SeenUp):
		d.offer(answer, pod, fmt.Sprintf("Last, accept the risk of a second %s %s:", pod.Name, policy.Beside(pod)), force)
	default:
		d.offer(answer, pod, "Last, remove the pod without waiting. That stops and unmounts nothing on the node:", force)
	}
}

// answerNode judges the two requests that free every pod of a node.
func (d *draft) answerNode(node machine.Machine) {
	// Only the guard could read it.
	if node.Node == nil {
		return
	}
	d.answerDelete(node.Node)
	if !machine.HasTaint(node.Node, corev1.TaintNodeOutOfService) {
		d.ask(outOfService(node.Node))
	}
}

func (d *draft) answerDelete(object metav1.Object) {
	if object.GetDeletionTimestamp() == nil {
		d.ask(deletion(object))
	}
}

func (d *draft) answerFinalizers(object metav1.Object) {
	if object.GetDeletionTimestamp() == nil || len(policy.Finalizers(object)) == 0 {
		return
	}
	ref := kinds.RefTo(object)
	answer := d.ask(finalizerRemoval(object))
	// The finalizer in a namespace's spec is left to the namespace controller, which removes it once the
	// content is gone. Each object in there can be explained, and forced, by itself.
	if len(object.GetFinalizers()) == 0 || !slices.Contains(d.Causes, Finalizers) {
		return
	}
	risks := d.config.LeftBehind(d.view, object)
	if _, isPod := object.(*corev1.Pod); isPod && len(d.atRisk) > 0 {
		risks = []string{fmt.Sprintf("That could start a second %s %s.", ref.Name, policy.Beside(object))}
	}
	d.offer(answer, object, strings.Join(append([]string{"Last, skip the cleanup."}, risks[:min(len(risks), 1)]...), " "),
		ref.Kubectl("patch", "--type=merge", "-p", noFinalizers))
}

package explain

import (
	"fmt"
	"regexp"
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
	answer, decision := d.compute(try)
	reply, sent := d.replies[try.what]
	outcome, lines, spoke := reply.Verdict()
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
	case d.endsClaim(try) && !reply.Forbidden() && d.trashHolds(try.object):
		answer.Outcome, answer.Acknowledged, answer.Basis = policy.Deny, policy.Deny, DryRun
	case spoke:
		answer.Outcome, answer.Acknowledged, answer.Basis = outcome, onceAcknowledged(outcome, lines, answer), DryRun
	case sent && reply.Err == nil:
		// Silence is also all that audit mode says.
		if answer.Basis = DryRun; decision == nil || decision.Mode != policy.Audit {
			answer.Outcome, answer.Acknowledged = policy.Admit, policy.Admit
		}
	default:
		answer.Forbidden = reply.Forbidden()
	}
	d.Answers = append(d.Answers, answer)
	return answer
}

// compute has the rules judge an attempt, on the object as it is and as it would be once acknowledged.
func (d *draft) compute(try attempt) (Answer, *policy.Decision) {
	decide := func(stored metav1.Object) *policy.Decision {
		request := try.request(stored)
		request.User = d.user
		return policy.Evaluate(d.config, request, d.view)
	}
	answer := Answer{Request: try.what, Outcome: policy.Admit, Acknowledged: policy.Admit, Basis: Computed}
	decision := decide(try.object)
	if decision == nil {
		return answer, nil
	}
	acknowledged := clone(try.object)
	acknowledged.SetAnnotations(map[string]string{policy.RiskOf(acknowledged).Key(): policy.AckAccepted, policy.AckReasonKey: "given"})
	acknowledged.SetManagedFields(nil)
	if later := decide(acknowledged); later != nil {
		answer.Acknowledged = later.Outcome
	}
	answer.Outcome, answer.Rule = decision.Outcome, decision.Rule
	answer.Acknowledged = onceAcknowledged(decision.Outcome, decision.Runbook.Lines(), answer)
	return answer, decision
}

// acknowledges matches the command that a denial holds if, and only if, an acknowledgement would lift it.
var acknowledges = regexp.MustCompile(`^ *kubectl .*\bannotate .* (` + policy.TwoWriters.Key() + "|" + policy.DataLoss.Key() + ")=" + policy.AckAccepted).MatchString

// onceAcknowledged goes by the denial, since no dry run can acknowledge an object and then delete it, and
// since the acknowledgement may belong on other objects, such as a set's claims.
func onceAcknowledged(outcome policy.Outcome, denial []string, computed Answer) policy.Outcome {
	switch {
	case !refuses(outcome), !slices.ContainsFunc(denial, acknowledges):
		return outcome
	case refuses(computed.Outcome) && !refuses(computed.Acknowledged):
		return computed.Acknowledged
	}
	return policy.Warn
}

func refuses(outcome policy.Outcome) bool { return outcome <= policy.WouldDeny }

// offer adds the way past the guard as a last step, where there is such a way.
func (d *draft) offer(answer Answer, object metav1.Object, text, command string) {
	if refuses(answer.Acknowledged) {
		return
	}
	commands := []string{command}
	if refuses(answer.Outcome) {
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
		d.offer(answer, pod, fmt.Sprintf("Last, accept the risk of a second %s writing to the same data:", pod.Name), force)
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
		risks = []string{fmt.Sprintf("That could start a second %s on the same data.", ref.Name)}
	}
	d.offer(answer, object, strings.Join(append([]string{"Last, skip the cleanup."}, risks[:min(len(risks), 1)]...), " "),
		ref.Kubectl("patch", "--type=merge", "-p", noFinalizers))
}

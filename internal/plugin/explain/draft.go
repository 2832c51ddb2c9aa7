package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// draft is a report that is being written.
type draft struct {
	situation
	Report
	config policy.Config
	// atRisk are the members on Node that the report is about.
	atRisk []*corev1.Pod
	// overrides come after every safe step.
	overrides []runbook.Step
	// attempts are the requests that Answers is about.
	attempts []attempt
}

// explain reads only through the view, so a second draft costs few reads.
func (s situation) explain() *draft {
	d := &draft{situation: s, config: s.guard.Config, Report: Report{
		Object: kinds.RefTo(s.object), Guard: s.guard, User: s.user, GuardDown: s.outage != nil,
		Witness: machine.Machine{}.WitnessResult(), now: s.view.Now(),
	}}
	// The rules ask for these only once the guard has told of them.
	told := machine.Machine{}.With(s.told...)
	if d.config.Witness = told.From(machine.Witness).Reading != machine.None; told.From(machine.Power).Reading == machine.None {
		d.config.Power.URL = ""
	}
	switch object := s.object.(type) {
	case *corev1.Pod:
		d.explainPod(object)
	case *appsv1.StatefulSet:
		d.explainSet(object)
	case *corev1.Node:
		d.explainNode(object)
	case *corev1.Namespace:
		d.explainNamespace(object)
	case *corev1.PersistentVolumeClaim:
		d.explainClaim(object)
	case *corev1.PersistentVolume:
		d.explainVolume(object)
	}
	d.seeAcknowledgement(s.object)
	d.seeHistory()
	d.sayOutage()

	d.NotChecked = kube.DescribeFailures(slices.DeleteFunc(slices.Clone(s.view.Failures()), d.toldByGuard))
	if s.podsErr != nil {
		d.NotChecked = append(d.NotChecked, "its pods: "+kube.Cause(s.podsErr))
	}
	if s.census != nil && s.census.Err != nil {
		d.NotChecked = append(d.NotChecked, "the other nodes: "+kube.Cause(s.census.Err))
	}
	// A user who may not read volumes fails once for each claim.
	if more := len(d.NotChecked) - runbook.MaxListed; more > 1 {
		d.NotChecked = append(d.NotChecked[:runbook.MaxListed], fmt.Sprintf("and %d more", more))
	}
	return d
}

// found records a cause, with the sentences that say it.
func (d *draft) found(cause Cause, sentences ...string) {
	if !slices.Contains(d.Causes, cause) {
		d.Causes = append(d.Causes, cause)
	}
	d.say(sentences...)
}

func (d *draft) say(sentences ...string) {
	for _, sentence := range sentences {
		if sentence != "" && !slices.Contains(d.Summary, sentence) {
			d.Summary = append(d.Summary, sentence)
		}
	}
}

// otherwise gives the summary of an object about which there was nothing else to say.
func (d *draft) otherwise(format string, args ...any) {
	if len(d.Summary) == 0 {
		d.say(fmt.Sprintf(format, args...))
	}
}

func (d *draft) see(subject, state string, since time.Time) {
	d.Evidence = append(d.Evidence, Evidence{Subject: subject, State: state, Since: since})
}

// seeObject notes an object's state. That of one that is being deleted dates from the delete.
func (d *draft) seeObject(object metav1.Object, state string) {
	d.see(kinds.RefTo(object).Noun(), state, deletedAt(object))
}

func (d *draft) seeAcknowledgement(object metav1.Object) {
	for _, r := range policy.RisksOn(object) {
		ack := d.config.Acknowledgement(d.view, r, object)
		if ack.State == policy.AckAbsent {
			continue
		}
		state := fmt.Sprintf("%s on %s", ack.State, ack.On.Noun())
		if ack.Reason != "" {
			state += ": " + ack.Reason
		}
		d.see(ack.Key, state, ack.Set)
	}
}

func (d *draft) advise(text string, commands ...runbook.Command) {
	if !slices.ContainsFunc(d.Steps, func(s runbook.Step) bool { return s.Text == text }) {
		d.Steps = append(d.Steps, runbook.Do(text, commands...))
	}
}

func (d *draft) age(since time.Time) string { return runbook.Age(d.now.Sub(since)) }

// deletedAt returns when the delete was asked for. The deletionTimestamp is its deadline.
func deletedAt(object metav1.Object) time.Time {
	deadline := object.GetDeletionTimestamp()
	if deadline == nil {
		return time.Time{}
	}
	if grace := object.GetDeletionGracePeriodSeconds(); grace != nil {
		return deadline.Add(-time.Duration(*grace) * time.Second)
	}
	return deadline.Time
}

// finishSteps marks those that the user may not take, and says whom to ask before the first of them.
// The overrides stay last, although they are often all that such a user could do alone.
func (d *draft) finishSteps(lacking func([]runbook.Right) []runbook.Right) {
	steps := slices.Concat(d.Steps, d.overrides)
	lacks, first := lacking(runbook.Rights(steps...)), -1
	for i, step := range slices.Backward(steps) {
		needs := slices.DeleteFunc(runbook.Rights(step), func(r runbook.Right) bool { return !slices.Contains(lacks, r) })
		if len(needs) > 0 {
			steps[i].Text, first = "(You may not "+needs[len(needs)-1].String()+".) "+step.Text, min(i, len(d.Steps))
		}
	}
	if d.Steps = steps; first >= 0 {
		contact := cmp.Or(d.contact, d.config.Contact, "your cluster administrator")
		d.Steps = slices.Insert(steps, first, runbook.Do("For the steps below that you may not take, ask: "+runbook.Excerpt(contact)))
	}
}

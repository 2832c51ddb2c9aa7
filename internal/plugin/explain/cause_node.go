package explain

import (
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

func (d *draft) explainNode(object *corev1.Node) {
	node := d.seeNode(d.view.MachineOf(object))
	members, err := d.config.MembersOn(d.view, node.Name)
	d.atRisk = members
	for _, pod := range members[:min(len(members), runbook.MaxListed)] {
		d.seeObject(pod, d.describePod(pod))
	}
	holds := "holds " + runbook.Count(len(members), "stateful pod")
	if err != nil {
		holds = "may hold stateful pods"
	}
	state := fmt.Sprintf("%s %s, and %s", node.Name, node.Describe(d.now), holds)

	switch {
	case node.State.Silent() && len(members) == 0 && err == nil:
		d.found(SilentNode, state+".")
		d.diagnoseSilentNode(node)
	case node.State.Silent():
		d.found(SilentNode, state+" that may still be running.",
			"Kubernetes replaces such a pod only once it knows that the old one has stopped.")
		d.diagnoseSilentNode(node)
	case node.State == machine.Fenced && (len(members) > 0 || err != nil):
		d.found(StoppedNode, state+".")
		d.diagnoseStoppedNode(node)
	case machine.HasTaint(object, corev1.TaintNodeOutOfService):
		if d.found(LeftoverTaint, state+"."); node.State != machine.Fenced {
			d.say("It has the out-of-service taint.")
		}
		d.Steps = append(d.Steps, output.LiftTaint(d.Object))
	}
	d.diagnoseFinalizers(object)
	d.otherwise("%s.", state)
	d.answerNode(node)
	d.answerFinalizers(object)
}

// readings are the words for the sources that get a row of their own.
var readings = map[machine.Observation][2]string{
	{Source: machine.Lease, Reading: machine.Up}:              {"kubelet's lease", "fresh"},
	{Source: machine.Lease, Reading: machine.Silent}:          {"kubelet's lease", "has run out"},
	{Source: machine.Lease, Reading: machine.Ahead}:           {"kubelet's lease", "is dated ahead: its clock is wrong"},
	{Source: machine.OutOfServiceTaint, Reading: machine.Off}: {"taint", corev1.TaintNodeOutOfService},
	{Source: machine.ShutdownTaint, Reading: machine.Off}:     {"taint", machine.ShutdownTaintKey},
	{Source: machine.Witness, Reading: machine.Up}:            {"kubelet's port", "the machine answered"},
	{Source: machine.Witness, Reading: machine.Silent}:        {"kubelet's port", "the machine did not answer"},
	{Source: machine.Power, Reading: machine.Up}:              {"power", "on"},
	{Source: machine.Power, Reading: machine.Off}:             {"power", "reads as off"},
	{Source: machine.Power, Reading: machine.Stale}:           {"power", "last reported too long ago"},
	{Source: machine.Power, Reading: machine.Missing}:         {"power", "not in Prometheus"},
	{Source: machine.Power, Reading: machine.Unknown}:         {"power", "could not be read"},
}

// seeNode makes the node the one that the report is about, and returns it with all that is known of it.
func (d *draft) seeNode(node machine.Machine) machine.Machine {
	if node.Node != nil {
		node = node.With(d.view.Lease(node.Name))
	}
	for _, seen := range d.told {
		if own := node.From(seen.Source).Reading; own == machine.None || own == machine.Unknown {
			node = node.With(seen)
		}
	}
	d.Node = &node
	d.Witness = node.WitnessResult()
	d.see("node "+node.Name, node.State.String(), node.Since)
	for _, source := range machine.Sources() {
		seen := node.From(source)
		if words, ok := readings[machine.Observation{Source: source, Reading: seen.Reading}]; ok {
			d.see(words[0], words[1], seen.At)
		}
	}
	if d.census != nil && d.census.Err == nil {
		others := kube.Census{Nodes: maps.Clone(d.census.Nodes)}
		if delete(others.Nodes, node.Name); len(others.Nodes) > 0 {
			d.see("other nodes", fmt.Sprintf("%d of %d Ready", others.Ready(), len(others.Nodes)), time.Time{})
		}
	}
	if node.Node != nil && metav1.Object(node.Node) != d.object {
		d.seeAcknowledgement(node.Node)
	}
	return node
}

// toldByGuard reports whether the guard has made up for a read that failed.
func (d *draft) toldByGuard(failure policy.Failure) bool {
	q := failure.Query
	return d.Node != nil && q.Name == d.Node.Name && (q.Kind == kinds.Node && d.Node.From(machine.Condition).Reading != machine.Unknown ||
		q.Kind == kinds.Lease && d.Node.From(machine.Lease).Reading != machine.Unknown)
}

// diagnoseSilentNode goes on from a first sentence that has named the node and its state.
func (d *draft) diagnoseSilentNode(node machine.Machine) {
	d.say(node.Sentences(d.now)...)
	if node.Life != machine.SeenUp && node.Unprobed() {
		d.say("From here, a machine that is off looks the same as one that is only cut off.")
	}
	var together []string
	if d.census != nil {
		together = d.census.SilentTogether(node.Name)
	}
	ref := kinds.Node.Ref("", node.Name)
	switch {
	case len(together) > 0:
		d.found(SilentTogether, together...)
		d.advise("Look at the network first. When it is back, the kubelets carry on by themselves:", kinds.Node.List("-o", "wide"))
	case node.Life == machine.SeenUp:
		d.advise("The machine is up, so fix or restart its kubelet, which then carries on by itself:", ref.Kubectl("describe"))
	default:
		d.advise("If you can bring " + node.Name + " back, do that. Its kubelet then carries on by itself.")
	}
	d.advise("Or power off "+node.Label()+", and then let Kubernetes move its pods and volumes:", ref.Plugin("release"))
}

// diagnoseStoppedNode is for a node whose pods count as stopped, and are still there.
func (d *draft) diagnoseStoppedNode(node machine.Machine) {
	if node.State == machine.Gone {
		d.say("Kubernetes removes the pods of a deleted Node within a minute or so.")
		return
	}
	release := kinds.Node.Ref("", node.Name).Plugin("release")
	switch {
	case node.Life == machine.SeenUp:
		d.say(node.Sentences(d.now)...)
		d.advise("Power off " + node.Label() + " now. Its stateful pods may be about to run twice.")
	case node.From(machine.OutOfServiceTaint).Reading == machine.Off:
		d.say("Kubernetes removes the terminating pods of an out-of-service node within a minute or so.")
		for _, member := range d.atRisk[:min(len(d.atRisk), runbook.MaxListed)] {
			// A listed pod has no tolerations.
			pod, _ := d.view.Pod(member.Namespace, member.Name)
			if pod == nil || node.Node == nil {
				continue
			}
			if why := machine.NotEvicted(node.Node, pod); why != "" {
				d.advise(fmt.Sprintf("Delete %s, which stays because %s:", kinds.RefTo(pod), why),
					kinds.RefTo(pod).Kubectl("delete", "--wait=false"))
			}
		}
		if len(d.atRisk) > runbook.MaxListed {
			d.say(fmt.Sprintf("Only %d of its %d stateful pods were checked for a toleration that keeps them there.",
				runbook.MaxListed, len(d.atRisk)))
		}
		d.advise("Follow its stateful pods until they run elsewhere:", release)
	default:
		d.say("The cloud says that the machine is off, but Kubernetes moves its pods only on the out-of-service taint.")
		d.advise("Keep "+node.Label()+" off, and let Kubernetes move its pods and volumes:", release)
	}
}

package machine

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// Describe completes a sentence that starts with the node's name, such as "has been unreachable for 7m".
func (m Machine) Describe(now time.Time) string {
	state := "unreachable"
	switch m.State {
	case Unreadable:
		if m.Node != nil {
			return "has a Lease that could not be read"
		}
		return "could not be read"
	case Ready:
		return "is Ready"
	case Fenced:
		if m.OffByCloudAlone() {
			return "has the cloud's shutdown taint"
		}
		return "has the out-of-service taint"
	case Gone:
		return "is no longer in the cluster"
	case NotReady:
		state = "NotReady"
	case Unreachable:
	}
	if m.Since.IsZero() {
		return "is " + state
	}
	return "has been " + state + " for " + runbook.Age(now.Sub(m.Since))
}

// Label returns the node's name, with the provider's name for its machine if there is one.
func (m Machine) Label() string {
	if m.ProviderID == "" {
		return m.Name
	}
	return m.Name + " (" + m.ProviderID + ")"
}

// LeaseSentence says what the Lease shows of life, where the node's state does not. Otherwise it is empty.
func (m Machine) LeaseSentence(now time.Time) string {
	switch lease := m.From(Lease); {
	case m.State == Ready:
	case m.State == Unreadable, lease.Reading == Unknown:
		return "Its kubelet may still be renewing its Lease."
	case lease.Reading == Up:
		return fmt.Sprintf("Its kubelet renewed its Lease %s ago.", runbook.Age(now.Sub(lease.At)))
	case lease.Reading == Ahead:
		return fmt.Sprintf("Its kubelet's clock is wrong: its Lease is dated %s ahead, so it proves nothing.",
			runbook.Age(lease.At.Sub(now)))
	}
	return ""
}

var witnessSentences = map[Reading]string{
	Up:     "The machine answered a connection just now, so its containers are probably running.",
	Silent: "The machine did not answer a connection just now, which does not prove that it is off.",
}

// ProbeSentences say what the guard's own probes found, and what follows for the cloud's word.
func (m Machine) ProbeSentences() []string {
	if m.State == Ready {
		return nil
	}
	return []string{witnessSentences[m.From(Witness).Reading], PowerSentence(m.From(Power)), m.cloudSentence()}
}

// Sentences say all that shows, or fails to show, life beyond the node's state.
func (m Machine) Sentences(now time.Time) []string {
	return append([]string{m.LeaseSentence(now)}, m.ProbeSentences()...)
}

func (m Machine) cloudSentence() string {
	if m.OffByCloudAlone() && m.State.Silent() {
		return "The cloud's shutdown taint does not count while the machine seems to be running."
	}
	return ""
}

// NotEvicted says why the node's out-of-service taint will not evict a pod, which Kubernetes then does
// not free. It is empty if the taint will. The pod may be nil, for any pod.
func NotEvicted(node *corev1.Node, pod *corev1.Pod) string {
	i := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeOutOfService && t.Effect == corev1.TaintEffectNoExecute
	})
	switch {
	case pod != nil && pod.DeletionTimestamp != nil:
	case i < 0:
		return "the taint's effect is not NoExecute"
	case pod != nil && slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		return t.TolerationSeconds == nil && t.ToleratesTaint(klog.Background(), &node.Spec.Taints[i], false)
	}):
		return "it tolerates the taint"
	}
	return ""
}

// FenceStep is the safe way to free the pods of a node that cannot confirm anything. The lead starts its sentence.
func (m Machine) FenceStep(lead string) runbook.Step {
	if m.From(OutOfServiceTaint).Reading == Off {
		return runbook.Do(lead + " make sure that " + m.Label() + " is off. It has the out-of-service taint, so once it " +
			"is no longer Ready, Kubernetes removes each of its pods that is terminating. Delete any other without --force.")
	}
	taint := OutOfService()
	return runbook.Do(lead+" power off "+m.Label()+", and then let Kubernetes move its pods and volumes:",
		kinds.Node.Ref("", m.Name).Kubectl("taint", taint.ToString()))
}

// Drain returns the command that has the node's kubelet stop its pods.
func (m Machine) Drain() runbook.Command {
	return runbook.Kubectl("", "drain", m.Name, "--ignore-daemonsets").Needing(kinds.Node.Right("patch", "", m.Name))
}

// WitnessResult is the name of a reading of the witness, in the log and in the plugin's JSON.
type WitnessResult string

func (m Machine) WitnessResult() WitnessResult {
	return map[Reading]WitnessResult{None: "not_asked", Silent: "silent", Up: "answered"}[m.From(Witness).Reading]
}

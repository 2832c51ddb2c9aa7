package explain

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// diagnoseFinalizers names who an object that is being deleted waits for.
func (d *draft) diagnoseFinalizers(object metav1.Object) {
	finalizers, ref := policy.Finalizers(object), kinds.RefTo(object)
	if object.GetDeletionTimestamp() == nil || len(finalizers) == 0 {
		return
	}
	d.found(Finalizers, fmt.Sprintf("%s was deleted %s ago, and waits on %s.",
		ref.Noun(), d.age(deletedAt(object)), runbook.Count(len(finalizers), "finalizer")))
	for _, finalizer := range finalizers[:min(len(finalizers), runbook.MaxListed)] {
		d.say(d.config.DescribeFinalizer(finalizer))
	}
	// A pod that holds the object up comes first, since its end lets the finalizer go.
	if object == d.object {
		d.diagnoseHolders()
	}
	d.advise("Look at the controller behind each finalizer. It removes the finalizer once its work is done:", ref.Kubectl("describe"))
}

// diagnoseHolders explains the one of the related pods that is in the most trouble, and lists a few more.
func (d *draft) diagnoseHolders() {
	if len(d.pods) == 0 {
		return
	}
	pods := slices.Clone(d.pods)
	for _, pod := range pods {
		d.view.PrefetchMachine(pod.Spec.NodeName)
	}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(d.trouble(b), d.trouble(a)) })
	for _, pod := range pods[1:min(len(pods), runbook.MaxListed)] {
		d.seeObject(pod, d.describePod(pod))
	}
	d.diagnosePod(pods[0])
}

func (d *draft) trouble(pod *corev1.Pod) int {
	state := machine.Ready
	if pod.Spec.NodeName != "" {
		state = d.view.Machine(pod.Spec.NodeName).State
	}
	switch {
	case state != machine.Ready && state != machine.Unreadable && d.config.IsMember(pod):
		return 4
	case state != machine.Ready && state != machine.Unreadable:
		return 3
	case pod.Spec.NodeName == "" || policy.Overdue(pod, d.now):
		return 2
	case !looksWell(pod):
		return 1
	}
	return 0
}

func (d *draft) explainNamespace(namespace *corev1.Namespace) {
	d.seeObject(namespace, string(namespace.Status.Phase))
	d.diagnoseTrash()
	d.diagnoseFinalizers(namespace)
	d.otherwise("namespace %s is not stuck: it is %s.", namespace.Name, namespace.Status.Phase)
	if policy.DiscoveryFails(namespace) {
		d.Steps = slices.Insert(d.Steps, 0, policy.FixDiscovery())
	}
	if namespace.DeletionTimestamp != nil {
		d.say(d.config.NamespaceHoldups(namespace)...)
	}
	d.sayLoss(func(*corev1.PersistentVolumeClaim) bool { return true })
	d.answerDelete(namespace)
	d.answerFinalizers(namespace)
}

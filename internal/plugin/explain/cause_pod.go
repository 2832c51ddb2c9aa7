package explain

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

func (d *draft) explainPod(pod *corev1.Pod) {
	d.diagnoseTrash()
	d.diagnosePod(pod)
	ref := kinds.RefTo(pod)
	switch {
	case d.Node != nil && d.Node.State == machine.Unreadable && looksWell(pod):
		d.otherwise("%s was last reported Running and Ready. Its node %s could not be read.", ref, d.Node.Name)
	case d.Node != nil && d.Node.State == machine.Unreadable:
		d.otherwise("There is no telling whether %s is stuck: its node %s could not be read.", ref, d.Node.Name)
	case pod.DeletionTimestamp != nil:
		d.otherwise("%s is not stuck yet: it is stopping, and was deleted %s ago.", ref, d.age(deletedAt(pod)))
	case d.Node != nil:
		d.otherwise("%s is not stuck: it is %s on %s, which %s.", ref, pod.Status.Phase, d.Node.Name, d.Node.Describe(d.now))
	default:
		d.otherwise("%s is not stuck: it is %s.", ref, pod.Status.Phase)
	}

	d.answerForceDelete(pod)
	if len(d.atRisk) > 0 && d.Node.State.Silent() {
		d.answerNode(*d.Node)
	}
	d.answerFinalizers(pod)
	if slices.Contains(d.Causes, ZoneConflict) {
		for _, name := range disks.Mounted(&pod.Spec) {
			if claim, _ := d.view.Claim(pod.Namespace, name); claim != nil {
				d.answerDelete(claim)
			}
		}
	}
}

func looksWell(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning && policy.PodReady(pod)
}

// diagnosePod finds what holds a pod, whether it is the object in question or what holds that up.
func (d *draft) diagnosePod(pod *corev1.Pod) {
	d.seeObject(pod, d.describePod(pod))
	if pod.Spec.NodeName != "" {
		d.diagnoseBoundPod(pod)
	} else if pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodPending {
		d.diagnoseUnscheduled(pod)
	}
	if policy.AwaitsOnlyFinalizers(pod) || policy.Overdue(pod, d.now) {
		d.diagnoseFinalizers(pod)
	}
	if policy.IsFenced(d.view, pod) {
		d.diagnoseFence(pod)
	}
}

func (d *draft) describePod(pod *corev1.Pod) string {
	role := "not a stateful pod"
	if owner := metav1.GetControllerOfNoCopy(pod); d.config.IsMember(pod) && owner != nil {
		role = "a pod of " + owner.Kind + " " + owner.Name
	} else if d.config.IsMember(pod) {
		role = "a stateful pod"
	}
	return output.Status(pod, pod.Status.Phase) + ", " + role
}

func (d *draft) diagnoseBoundPod(pod *corev1.Pod) {
	node, ref := d.seeNode(d.view.Machine(pod.Spec.NodeName)), kinds.RefTo(pod)
	member, terminating := d.config.IsMember(pod), pod.DeletionTimestamp != nil
	if member && policy.MayBeRunning(pod) {
		d.atRisk = append(d.atRisk, pod)
	}
	if !policy.MayBeRunning(pod) && (!terminating || policy.AwaitsOnlyFinalizers(pod)) {
		return
	}
	where := node.Name + ", which " + node.Describe(d.now)
	switch {
	case node.State.Stopped():
		d.found(StoppedNode, fmt.Sprintf("%s is still bound to %s.", ref, where))
		d.diagnoseStoppedNode(node)
	case node.State.Silent():
		switch {
		case !policy.MayBeRunning(pod):
			d.found(SilentNode, fmt.Sprintf("%s has finished, but its delete waits for the kubelet of %s.", ref, where))
		case member:
			d.found(SilentNode, fmt.Sprintf("%s is stuck: it may still be running on %s.", ref, where),
				fmt.Sprintf("Kubernetes starts no new %s until it knows that the old one has stopped.", pod.Name))
		default:
			d.found(SilentNode, fmt.Sprintf("%s may still be running on %s.", ref, where),
				"It is not a stateful pod, so no replacement waits for it to stop.")
		}
		d.diagnoseSilentNode(node)
	case node.State == machine.Ready && policy.Overdue(pod, d.now) && !policy.AwaitsOnlyFinalizers(pod):
		d.diagnoseHang(pod)
	case node.State == machine.Ready && !terminating && pod.Status.Phase == corev1.PodPending && output.Waiting(pod) != "":
		d.found(NotStarted, fmt.Sprintf("%s has not started on %s: %s.", ref, node.Name, output.Waiting(pod)))
		if len(disks.Mounted(&pod.Spec)) > 0 {
			d.say("After a force delete, a volume stays attached to the old node for six minutes, or for good if forced detaches are off.")
		}
		d.advise("Its Events say what it waits for:", ref.Kubectl("describe"))
	}
}

// diagnoseHang tells the two hangs apart. A kubelet reports the containers as stopped first, and ends
// the delete only once the volumes are unmounted.
func (d *draft) diagnoseHang(pod *corev1.Pod) {
	ref, node := kinds.RefTo(pod), pod.Spec.NodeName
	late := fmt.Sprintf("%s is stuck: it should have been gone %s ago, and %s is Ready.", ref, d.age(pod.DeletionTimestamp.Time), node)
	var running []string
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if container.State.Running != nil {
			running = append(running, container.Name)
			d.see("container "+container.Name, "running", container.State.Running.StartedAt.Time)
		} else if ended := container.State.Terminated; ended != nil {
			d.see("container "+container.Name, fmt.Sprintf("exited with %d", ended.ExitCode), ended.FinishedAt.Time)
		}
	}
	kubeletLog := runbook.Verbatim("journalctl -u kubelet --grep " + runbook.Quote(string(pod.UID)))
	if len(running) > 0 || policy.MayBeRunning(pod) && len(pod.Status.ContainerStatuses) == 0 {
		d.found(StopHangs, late, "The kubelet has not seen its containers stop. "+
			"A process that outlasts SIGKILL is usually waiting on a disk.")
		d.advise("Read what the kubelet says about it:", ref.Kubectl("describe"))
		d.advise("On "+node+", look for a process in state D, and fix the storage or the runtime that it waits on:",
			runbook.Verbatim("ps -eo pid,stat,wchan,comm"), kubeletLog)
		return
	}
	d.found(UnmountHangs, late, "Its containers have stopped, so the kubelet is most likely stuck unmounting a volume.")
	for _, claim := range disks.Mounted(&pod.Spec) {
		d.see("pvc "+pod.Namespace+"/"+claim, "may still be mounted on "+node, time.Time{})
	}
	d.advise("On "+node+", find the mount, and fix its storage or its CSI driver. The delete then ends by itself:",
		runbook.Verbatim("grep "+runbook.Quote(string(pod.UID))+" /proc/mounts"), kubeletLog)
}

func (d *draft) diagnoseUnscheduled(pod *corev1.Pod) {
	why := output.Waiting(pod)
	if why != "" {
		d.see("scheduler", why, time.Time{})
	}
	for _, name := range disks.Mounted(&pod.Spec) {
		claim, _ := d.view.Claim(pod.Namespace, name)
		if claim == nil || claim.Spec.VolumeName == "" {
			continue
		}
		volume, _ := d.view.Volume(claim.Spec.VolumeName)
		if volume == nil {
			continue
		}
		if zone, ok := policy.ZoneConflict(d.view, pod, volume); ok {
			d.found(ZoneConflict, zone.Facts...)
			d.see("disk", describeDisk(volume), time.Time{})
			for _, step := range zone.Steps {
				d.advise(step.Text, step.Commands...)
			}
			if why != "" {
				d.overrides = append(d.overrides, startAfresh(pod, claim, volume))
			}
		}
	}
	if !slices.Contains(d.Causes, ZoneConflict) && why != "" {
		d.found(Unscheduled, fmt.Sprintf("%s is Pending: the scheduler has found no node for it.", kinds.RefTo(pod)))
		d.advise("Deleting it changes nothing. Read the scheduler's reasons:", kinds.RefTo(pod).Kubectl("describe"))
	}
}

// startAfresh prints the deletes only once the disk is safe, since a pasted block goes on after a refused patch.
func startAfresh(pod *corev1.Pod, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) runbook.Step {
	if !disks.Retained(volume) {
		return runbook.Do("As a last resort, it could start with "+claim.Name+" empty. For that, keep the old disk, and then ask again:",
			policy.RetainCommand(volume), kinds.RefTo(pod).Plugin("explain"))
	}
	return runbook.Do("As a last resort, if it can do without that data, let it start with "+claim.Name+" empty. "+
		"The old disk is retained, and explain pv/"+volume.Name+" says how to get it back:",
		kinds.RefTo(claim).Kubectl("delete", "--wait=false"), kinds.RefTo(pod).Kubectl("delete"))
}

func (d *draft) diagnoseFence(pod *corev1.Pod) {
	ref := kinds.RefTo(pod)
	postgres := kinds.Postgres.Ref(pod.Namespace, policy.PostgresClusterOf(pod))
	d.see("fence", "listed in "+policy.FenceAnnotation+" of Cluster "+postgres.Name, time.Time{})
	d.found(PostgresFence, fmt.Sprintf("%s is fenced: its Cluster has asked it to shut Postgres down, and to stay.", ref))
	if d.Node != nil && d.Node.State != machine.Ready && !d.Node.State.Stopped() {
		d.say("The instance may never have seen that, so Postgres may still be taking writes.")
		return
	}
	d.advise("To start Postgres again, take the instance out of "+policy.FenceAnnotation+":", postgres.Kubectl("edit"))
}

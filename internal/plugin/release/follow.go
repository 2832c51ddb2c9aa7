package release

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

const pollInterval = time.Second

// member is a name to follow, from its old pod to its new one.
type member struct {
	ref kinds.Ref
	// comesBack is whether a controller will make a new pod of that name.
	comesBack bool
	// old is its pod on the node. It is nil if that went before this run.
	old      *corev1.Pod
	progress progress
}

func (s survey) memberOf(pod *corev1.Pod) member {
	return member{ref: kinds.RefTo(pod), comesBack: s.config.HasMemberOwner(pod), old: pod}
}

// progress is how far a member has come.
type progress struct {
	text string
	done bool
}

// follow prints each change, until every member runs elsewhere or the time is up.
func (r *Release) follow(ctx context.Context, s survey) (output.ExitCode, error) {
	waiting := s.toFollow()
	if !r.Wait || len(waiting) == 0 {
		printUnfollowed(r.Out, s, len(waiting))
		return output.ExitClean, nil
	}
	node := s.node.Node.DeepCopy()
	if !s.tainted() {
		node.Spec.Taints = s.addTaint("", false).Taints
	}
	log := startLog(r.Out, waiting, r.Session.Now())
	for {
		view := r.Session.View(ctx)
		for _, m := range waiting {
			view.Prefetch(kinds.Pod, m.ref.Namespace, m.ref.Name)
		}
		latest := make([]progress, len(waiting))
		for i, m := range waiting {
			latest[i] = m.progressIn(view, node)
		}
		if ctx.Err() != nil {
			return output.ExitError, errors.New("interrupted. The taint stays and the recovery goes on: run this again to follow it")
		}
		for i := range waiting {
			if waiting[i].progress != latest[i] {
				waiting[i].progress = latest[i]
				log.print(waiting[i], view.Now())
			}
		}
		waiting = slices.DeleteFunc(waiting, func(m member) bool { return m.progress.done })
		switch {
		case len(waiting) == 0:
			printRecovered(r.Out, s)
			return output.ExitClean, nil
		case r.Timeout > 0 && view.Now().Sub(log.start) >= r.Timeout:
			printTimeout(r.Out, s, waiting)
			return output.ExitFindings, nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
}

func (m member) progressIn(view *policy.View, node *corev1.Node) progress {
	pod, err := view.Pod(m.ref.Namespace, m.ref.Name)
	switch {
	case err != nil:
		return progress{text: "could not be read: " + kube.Cause(err)}
	case pod == nil && m.comesBack:
		if why := m.unwanted(view); why != "" {
			return progress{text: "removed; it will not come back, because " + why, done: true}
		}
		return progress{text: "removed; waiting for its controller to recreate it"}
	case pod == nil:
		return progress{text: "removed; no controller is known to recreate it", done: true}
	case pod.Spec.NodeName == node.Name:
		return progress{text: heldOn(node, pod)}
	case pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil:
		return progress{text: "running on " + pod.Spec.NodeName, done: true}
	}
	text := "starting on " + pod.Spec.NodeName
	if pod.Spec.NodeName == "" {
		text = "recreated; waiting for a node"
	}
	if why := output.Waiting(pod); why != "" {
		text += ": " + why
	}
	return progress{text: text}
}

// unwanted says why no new pod will take the member's name. It is empty if one may, or there is no telling.
func (m member) unwanted(view *policy.View) string {
	switch namespace, err := view.Namespace(m.ref.Namespace); {
	case err != nil:
	case namespace == nil:
		return "its namespace is gone"
	case namespace.DeletionTimestamp != nil:
		return "its namespace is being deleted"
	}
	if m.old == nil {
		return ""
	}
	// Kruise's sets can skip ordinals, and an operator's rules are its own.
	if owner := metav1.GetControllerOfNoCopy(m.old); owner.APIVersion != kinds.Set.APIVersion || owner.Kind != kinds.Set.Name {
		return ""
	}
	set, err := view.SetOf(m.old)
	ordinal, noOrdinal := strconv.Atoi(m.ref.Name[strings.LastIndex(m.ref.Name, "-")+1:])
	switch {
	case err != nil:
	case set == nil && m.old.DeletionTimestamp != nil, set != nil && set.DeletionTimestamp != nil:
		return "its StatefulSet was deleted"
	case set != nil && noOrdinal == nil && !disks.RangeOf(set).Has(ordinal):
		return "its StatefulSet was scaled down"
	}
	return ""
}

// heldOn says what a pod that is still bound to the released node is waiting for.
func heldOn(released *corev1.Node, pod *corev1.Pod) string {
	node := released.Name
	switch why := machine.NotEvicted(released, pod); {
	case why != "":
		return "stays on " + node + " until you delete it, because " + why
	case pod.DeletionTimestamp == nil:
		return "on " + node + "; waiting for Kubernetes to evict it"
	case policy.AwaitsOnlyFinalizers(pod) && len(pod.Finalizers) > 0:
		return "held by the finalizer " + runbook.List(pod.Finalizers)
	}
	return "terminating on " + node + "; waiting for Kubernetes to remove it"
}

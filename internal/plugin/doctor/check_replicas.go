package doctor

import (
	"cmp"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy/runbook"
	"atmostone.io/atmostone/webhook/registration"
)

func (e *examination) checkReplicas() Check {
	switch {
	case apierrors.IsNotFound(e.deployment.err):
		return result(Fault, "there is no Deployment %s in %s", registration.Name, e.namespace).
			cure("Install atmostone again, or delete the registration that it left behind:",
				runbook.Kubectl("", "delete", "validatingwebhookconfiguration", registration.Name))
	case e.deployment.err != nil:
		return notChecked("reading the Deployment", e.deployment.err)
	case apierrors.IsNotFound(e.service):
		return result(Fault, "there is no Service %s in %s", registration.Name, e.namespace).
			cure("Upgrade the Helm release, or apply the manifests again.")
	}
	deployment := e.deployment.value
	ready, wanted := deployment.Status.ReadyReplicas, *deployment.Spec.Replicas
	state := fmt.Sprintf("%d of %d ready", ready, wanted)

	nodes, waiting := sets.New[string](), ""
	for _, pod := range e.pods {
		nodes.Insert(pod.Spec.NodeName)
		waiting = cmp.Or(waiting, output.Waiting(&pod))
	}
	scale := runbook.Kubectl(e.namespace, "scale", "deployment/"+deployment.Name, "--replicas=2")
	switch {
	case wanted == 0:
		return result(Fault, "the Deployment is scaled to 0").cure("Scale it up:", scale)
	case ready < wanted:
		if waiting != "" {
			state += ": " + waiting
		}
		return result(Fault, "%s", state).cure("See what holds the pods:",
			runbook.Kubectl(e.namespace, "describe", "pods", "-l", metav1.FormatLabelSelector(deployment.Spec.Selector)))
	case wanted == 1:
		return result(Warning, "%s, so a lost node can take atmostone with it", state).cure("Set replicas to 2 or more.")
	case len(e.pods) > 1 && nodes.Len() == 1:
		return result(Warning, "%s, but all on %s", state, e.pods[0].Spec.NodeName).
			cure("Once there is room on another node, spread them:",
				runbook.Kubectl(e.namespace, "rollout", "restart", "deployment/"+deployment.Name))
	}
	return result(OK, "%s", state)
}

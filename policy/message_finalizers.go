package policy

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// DescribeFinalizer says which controller owns a finalizer, and what it is waiting to do.
func (c Config) DescribeFinalizer(finalizer string) string {
	finalizer = runbook.Excerpt(finalizer)
	if known, ok := c.finalizerNamed(finalizer); ok {
		return fmt.Sprintf("The finalizer %s belongs to %s, which %s.", finalizer, known.Owner, known.Job)
	}
	domain, _, _ := strings.Cut(finalizer, "/")
	return fmt.Sprintf("The finalizer %s belongs to the controller behind %s.", finalizer, domain)
}

// LeftBehind says what would remain, with no record in the cluster, if the object went without its cleanup.
func (c Config) LeftBehind(view *View, object metav1.Object) []string {
	switch object := object.(type) {
	case *corev1.Node:
		return []string{fmt.Sprintf("The machine %s could be left running, with its pods.", machine.Of(object).Label())}
	case *corev1.PersistentVolume:
		return []string{fmt.Sprintf("The disk %s could be left behind, or be taken from a pod that uses it.", DescribeDisk(object))}
	case *corev1.PersistentVolumeClaim:
		if object.Spec.VolumeName == "" {
			return nil
		}
		disk := object.Spec.VolumeName
		if volume, _ := view.Volume(disk); volume != nil {
			disk = DescribeDisk(volume)
		}
		return []string{fmt.Sprintf("The disk %s could be released, or deleted, while a pod still writes to it.", disk)}
	case *corev1.Namespace:
		return append([]string{"Whatever is still in it would be left behind, and its pods would go on running."},
			c.NamespaceHoldups(object)...)
	}
	return nil
}

// FixDiscovery is the step for a namespace that waits on an API.
func FixDiscovery() runbook.Step {
	return runbook.Do("An API that does not answer holds up every namespace. Fix or delete the one that is not Available:",
		runbook.Kubectl("", "get", "apiservices").Needing(runbook.Right{Verb: "list", Resource: "apiservices.apiregistration.k8s.io"}))
}

// NamespaceHoldups repeats what the namespace controller has put in the namespace's conditions.
func (c Config) NamespaceHoldups(namespace *corev1.Namespace) []string {
	var remains []string
	for _, condition := range namespace.Status.Conditions {
		if condition.Status != corev1.ConditionTrue || len(remains) >= runbook.MaxListed {
			continue
		}
		message := runbook.Excerpt(condition.Message)
		remains = append(remains, fmt.Sprintf("%s: %s", runbook.Excerpt(string(condition.Type)), message))
		if condition.Type == corev1.NamespaceFinalizersRemaining {
			// The message ends in a list of "FINALIZER in N resource instances".
			_, items, _ := strings.Cut(message, ": ")
			for item := range strings.SplitSeq(items, ", ") {
				if finalizer, _, ok := strings.Cut(item, " in "); ok {
					remains = append(remains, c.DescribeFinalizer(finalizer))
				}
			}
		}
	}
	return remains
}

package policy

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/runbook"
)

// knownFinalizers says who is behind a finalizer. A name that ends in "/" or "-" is a prefix.
var knownFinalizers = []struct{ name, owner, job string }{
	{"kubernetes", "the namespace controller", "deletes everything in the namespace"},
	{"foregroundDeletion", "the garbage collector", "deletes the dependents first"},
	{"orphan", "the garbage collector", "releases the dependents first"},
	{"batch.kubernetes.io/job-tracking", "the Job controller", "counts the pod's result"},
	{"kubernetes.io/pvc-protection", "claim protection", "waits until no pod uses the claim"},
	{"kubernetes.io/pv-protection", "volume protection", "waits until no claim is bound to the volume"},
	{"kubernetes.io/pv-controller", "the volume controller", "deletes the disk"},
	{"external-provisioner.volume.kubernetes.io/finalizer", "the CSI provisioner", "deletes the disk"},
	{"provisioner.storage.kubernetes.io/cloning-protection", "the CSI provisioner", "is still cloning the claim"},
	{"external-attacher/", "the CSI attacher", "detaches the disk"},
	{"snapshot.storage.kubernetes.io/", "the snapshot controller", "waits for a snapshot"},
	{"karpenter.sh/termination", "Karpenter", "drains the node and terminates its machine"},
	{"service.kubernetes.io/load-balancer-cleanup", "the cloud's service controller", "deletes the load balancer"},
	{"service.k8s.aws/resources", "the AWS Load Balancer Controller", "deletes the load balancer"},
	{"ingress.k8s.aws/resources", "the AWS Load Balancer Controller", "deletes the load balancer"},
	{"elbv2.k8s.aws/resources", "the AWS Load Balancer Controller", "deregisters the targets"},
	{"networking.gke.io/ingress-finalizer-", "GKE's ingress controller", "deletes the load balancer"},
	{"gke.networking.io/l4-", "GKE's service controller", "deletes the load balancer"},
}

// DescribeFinalizer says which controller owns a finalizer, and what it is waiting to do.
func DescribeFinalizer(finalizer string) string {
	finalizer = runbook.Excerpt(finalizer)
	for _, known := range knownFinalizers {
		isPrefix := strings.HasSuffix(known.name, "/") || strings.HasSuffix(known.name, "-")
		if finalizer == known.name || isPrefix && strings.HasPrefix(finalizer, known.name) {
			return fmt.Sprintf("The finalizer %s belongs to %s, which %s.", finalizer, known.owner, known.job)
		}
	}
	domain, _, _ := strings.Cut(finalizer, "/")
	return fmt.Sprintf("The finalizer %s belongs to the controller behind %s.", finalizer, domain)
}

// LeftBehind says what would remain, with no record in the cluster, if the object went without its cleanup.
func (f *Facts) LeftBehind(object metav1.Object) []string {
	switch object := object.(type) {
	case *corev1.Node:
		return []string{fmt.Sprintf("The machine %s could be left running, with its pods.",
			NodeEvidence{Name: object.Name, ProviderID: runbook.Excerpt(object.Spec.ProviderID)}.Machine())}
	case *corev1.PersistentVolume:
		return []string{fmt.Sprintf("The disk %s could be left behind, or be taken from a pod that uses it.", Disk(object))}
	case *corev1.PersistentVolumeClaim:
		if object.Spec.VolumeName == "" {
			return nil
		}
		disk := object.Spec.VolumeName
		if volume, _ := f.Volume(disk); volume != nil {
			disk = Disk(volume)
		}
		return []string{fmt.Sprintf("The disk %s could be released, or deleted, while a pod still writes to it.", disk)}
	case *corev1.Namespace:
		return append([]string{"Whatever is still in it would be left behind, and its pods would go on running."}, NamespaceHoldups(object)...)
	}
	return nil
}

// Disk returns the volume's name, with the storage system's name for it if there is one.
func Disk(volume *corev1.PersistentVolume) string {
	if volume.Spec.CSI == nil {
		return volume.Name
	}
	return fmt.Sprintf("%s (%s)", volume.Name, runbook.Excerpt(volume.Spec.CSI.VolumeHandle))
}

// NamespaceHoldups repeats what the namespace controller has put in the namespace's conditions.
func NamespaceHoldups(namespace *corev1.Namespace) []string {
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
					remains = append(remains, DescribeFinalizer(finalizer))
				}
			}
		}
	}
	return remains
}

// DiscoveryFails reports whether an API that does not answer keeps the namespace from being emptied.
func DiscoveryFails(namespace *corev1.Namespace) bool {
	return slices.ContainsFunc(namespace.Status.Conditions, func(c corev1.NamespaceCondition) bool {
		return c.Type == corev1.NamespaceDeletionDiscoveryFailure && c.Status == corev1.ConditionTrue
	})
}

package kinds

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The table. A row lists the fields that a review and a list keep beside the metadata. A read by name keeps all.
var (
	Pod = row[corev1.Pod](Kind{
		APIVersion: "v1", Name: "Pod", Plural: "pods", Namespaced: true, Words: []string{"pod", "po"},
		One: "pod", All: "pods_with_claims", OnNode: "pods_on_node",
	}, "spec.nodeName", "spec.terminationGracePeriodSeconds", "spec.volumes.persistentVolumeClaim.claimName",
		"status.phase", "status.conditions.type", "status.conditions.status")

	Eviction = row[policyv1.Eviction](Kind{APIVersion: "policy/v1", Name: "Eviction", Plural: "pods/eviction", Namespaced: true},
		"deleteOptions.gracePeriodSeconds", "deleteOptions.dryRun")

	Node = row[corev1.Node](Kind{
		APIVersion: "v1", Name: "Node", Plural: "nodes", Words: []string{"node", "no"},
		One: "node", All: "node_labels", ListsMetadata: true,
	}, "spec.providerID", "spec.taints", "status.addresses", "status.nodeInfo.bootID", "status.nodeInfo.systemUUID",
		"status.daemonEndpoints", "status.conditions.type", "status.conditions.status", "status.conditions.lastTransitionTime")

	Lease = row[coordinationv1.Lease](Kind{
		APIVersion: "coordination.k8s.io/v1", Name: "Lease", Plural: "leases", Namespaced: true, Home: corev1.NamespaceNodeLease,
		One: "lease",
	})

	Namespace = row[corev1.Namespace](Kind{
		APIVersion: "v1", Name: "Namespace", Plural: "namespaces", Words: []string{"namespace", "ns"},
		One: "namespace", All: "namespaces",
	}, "spec.finalizers", "status.conditions.type", "status.conditions.status", "status.conditions.message")

	Claim = row[corev1.PersistentVolumeClaim](Kind{
		APIVersion: "v1", Name: "PersistentVolumeClaim", Plural: "persistentvolumeclaims", Namespaced: true,
		Words: []string{"pvc", "claim"}, One: "claim", All: "claims",
	}, "spec.volumeName", "spec.storageClassName")

	Volume = row[corev1.PersistentVolume](Kind{
		APIVersion: "v1", Name: "PersistentVolume", Plural: "persistentvolumes", Words: []string{"pv", "volume"},
		One: "volume", All: "volumes",
	}, "spec.claimRef", "spec.persistentVolumeReclaimPolicy", "spec.nodeAffinity", "spec.csi.driver", "spec.csi.volumeHandle",
		"spec.storageClassName", "spec.capacity", "status.phase", "status.lastPhaseTransitionTime")

	Attachment = row[storagev1.VolumeAttachment](Kind{
		APIVersion: "storage.k8s.io/v1", Name: "VolumeAttachment", Plural: "volumeattachments", Words: []string{"volumeattachment"},
	}, "spec.nodeName", "spec.source.persistentVolumeName")

	Set = row[appsv1.StatefulSet](Kind{
		APIVersion: "apps/v1", Name: "StatefulSet", Plural: "statefulsets", Namespaced: true, Words: []string{"statefulset", "sts"},
		One: "statefulset", All: "statefulsets",
	}, setFields...)

	// Kruise's StatefulSet is a superset of the built-in one.
	KruiseSet = row[appsv1.StatefulSet](Kind{
		APIVersion: "apps.kruise.io/v1beta1", Name: "StatefulSet", Plural: "statefulsets", Namespaced: true, Custom: true,
		Words: []string{"statefulsets.apps.kruise.io", "asts"},
		One:   "kruise_statefulset", All: "kruise_statefulsets",
	}, setFields...)

	// Only the plugin reads Deployments.
	Deployment = row[appsv1.Deployment](Kind{
		APIVersion: "apps/v1", Name: "Deployment", Plural: "deployments", Namespaced: true, Words: []string{"deployment"},
	})

	Scale = row[autoscalingv1.Scale](Kind{APIVersion: "autoscaling/v1", Name: "Scale", Plural: "statefulsets/scale", Namespaced: true},
		"spec.replicas")

	CRD = row[CustomResourceDefinition](Kind{
		APIVersion: "apiextensions.k8s.io/v1", Name: "CustomResourceDefinition", Plural: "customresourcedefinitions",
		Words: []string{"crd"},
	}, "spec.versions")

	// DataOwner stands for every kind that has no row, of which only the metadata is read.
	DataOwner = row[metav1.PartialObjectMetadata](Kind{Namespaced: true, Custom: true, All: "data_owners", ListsMetadata: true})

	Postgres = row[PostgresCluster](Kind{
		APIVersion: "postgresql.cnpg.io/v1", Name: "Cluster", Plural: "clusters", Namespaced: true, Custom: true,
		Words: []string{"clusters.postgresql.cnpg.io"},
		One:   "postgres_cluster",
	}, "status.instanceNames", "status.currentPrimary")

	// The canary and the history are ConfigMaps.
	ConfigMap = row[corev1.ConfigMap](Kind{
		APIVersion: "v1", Name: "ConfigMap", Plural: "configmaps", Namespaced: true, Words: []string{"configmap"},
	})
)

var setFields = []string{
	"status.replicas", "spec.replicas", "spec.ordinals", "spec.persistentVolumeClaimRetentionPolicy",
	"spec.volumeClaimTemplates.metadata.name", "spec.template.spec.volumes.persistentVolumeClaim.claimName",
	"spec.template.metadata.annotations", "spec.template.spec.terminationGracePeriodSeconds",
}

var metadataFields = []string{
	"metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels", "metadata.annotations", "metadata.finalizers",
	"metadata.resourceVersion", "metadata.ownerReferences", "metadata.creationTimestamp", "metadata.deletionTimestamp",
	"metadata.deletionGracePeriodSeconds",
	"metadata.managedFields.manager", "metadata.managedFields.time", "metadata.managedFields.fieldsV1",
}

// CustomResourceDefinition is the part of one that the rules read.
type CustomResourceDefinition struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Versions []CRDVersion `json:"versions"`
	} `json:"spec"`
}

type CRDVersion struct {
	Name   string `json:"name"`
	Served bool   `json:"served"`
}

// ServedVersion returns one in which its objects can be read.
func (c *CustomResourceDefinition) ServedVersion() string {
	if i := slices.IndexFunc(c.Spec.Versions, func(v CRDVersion) bool { return v.Served }); i >= 0 {
		return c.Spec.Versions[i].Name
	}
	return ""
}

// PostgresCluster is the part of a CloudNativePG Cluster that the rules read.
type PostgresCluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            PostgresStatus `json:"status"`
}

// PostgresStatus is the part of a Cluster's status that the rules read.
type PostgresStatus struct {
	InstanceNames  []string `json:"instanceNames"`
	CurrentPrimary string   `json:"currentPrimary"`
}

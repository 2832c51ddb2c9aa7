package policy

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Config is everything that an administrator may set. Start from [DefaultConfig].
type Config struct {
	// Mode is the mode of every rule that RuleModes does not name.
	Mode      Mode
	RuleModes map[Rule]Mode
	// ModeFloor is the mildest mode that a namespace's label can choose.
	ModeFloor Mode
	// ExemptNamespaces are never judged.
	ExemptNamespaces []string

	// Owners are the controller kinds, and Markers the labels, that make a pod a member.
	Owners  []schema.GroupKind
	Markers []Marker

	// Automation are the users that are not people. People takes accounts back out of it.
	Automation []UserPattern
	People     []UserPattern
	// Trusted are the users that may force.
	Trusted []Trust

	// AcknowledgementTTL is how long an acknowledgement lasts on anything but a StatefulSet.
	AcknowledgementTTL time.Duration
	// DenyAutomatedZeroGrace refuses a member with a grace period of 0 from automation too.
	DenyAutomatedZeroGrace bool
	// Witness dials a node that is not Ready, to see whether its machine answers.
	Witness bool
}

// DefaultConfig returns the configuration that holds when there is no file.
func DefaultConfig() Config {
	c := Config{
		Mode:             Enforce,
		ModeFloor:        Audit,
		ExemptNamespaces: []string{"kube-system"},
		Owners: []schema.GroupKind{
			{Group: "apps", Kind: kindStatefulSet},
			{Group: KruiseGroup, Kind: kindStatefulSet},
			{Group: PostgresGroup, Kind: kindPostgresCluster},
			{Group: "core.strimzi.io", Kind: "StrimziPodSet"},
			{Group: "workloads.kubeblocks.io", Kind: "InstanceSet"},
			{Group: "workloads.kubeblocks.io", Kind: "Instance"},
		},
		Markers: []Marker{
			{Key: "statefulset.kubernetes.io/pod-name"},
			{Key: "cnpg.io/podRole", Value: "instance"},
			{Key: "atmostone.io/guard", Value: "true"},
		},
		Automation: []UserPattern{
			"system:serviceaccount:*", "system:node:*", "system:kube-controller-manager",
			"system:kube-scheduler", "system:cloud-controller-manager", "k3s-cloud-controller-manager",
			"eks:*", "aksService", "hcpService",
			// GKE runs these on its control plane, as plain users. Some remove finalizers from volumes.
			"system:gke-*", "system:gcp-controller-manager", "system:cluster-autoscaler",
			"system:pdcsi-controller", "system:snapshot-controller",
			// Every kubelet of RKE1 has this one name.
			"system:node",
		},
		People: []UserPattern{
			"system:serviceaccount:argocd:argocd-server",
			"system:serviceaccount:openshift-gitops:openshift-gitops-argocd-server",
			"system:serviceaccount:kubernetes-dashboard:*",
			"system:serviceaccount:kube-system:headlamp*",
		},
		AcknowledgementTTL: time.Hour,
		Witness:            true,
	}
	for _, preset := range Presets() {
		if preset.Default {
			c.Trusted = append(c.Trusted, preset.Trusted...)
		}
	}
	return c
}

// Exempt reports whether nothing in the namespace is judged.
func (c Config) Exempt(namespace string) bool {
	return slices.Contains(c.ExemptNamespaces, namespace)
}

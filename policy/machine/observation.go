package machine

import (
	"math"
	"net/netip"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Source is where an observation comes from. The names are in the tokens, and so never change.
type Source string

const (
	Condition         Source = "condition"
	Lease             Source = "lease"
	OutOfServiceTaint Source = "out-of-service-taint"
	ShutdownTaint     Source = "shutdown-taint"
	Witness           Source = "witness"
	Power             Source = "power"
)

// Sources returns them in the order in which they are shown.
func Sources() []Source {
	return []Source{Condition, Lease, OutOfServiceTaint, ShutdownTaint, Witness, Power}
}

// Reading is what a source says.
type Reading string

const (
	// None means that the source was not asked, or has nothing to say.
	None Reading = ""
	// Up is a Ready condition, a fresh Lease, an answer to the witness, or power that is on.
	Up Reading = "up"
	// Troubled is a kubelet's own report that it is not Ready.
	Troubled Reading = "troubled"
	// Silent is a condition that nobody renews, a Lease that has run out, or no answer to the witness.
	Silent Reading = "silent"
	// Ahead is a Lease from a clock that runs ahead. It says nothing of the machine.
	Ahead Reading = "ahead"
	// Off is somebody's word that the machine is off.
	Off Reading = "off"
	// Stale is a power state that is too old to say anything.
	Stale Reading = "stale"
	// Missing means that there is no such Node, or no power state for it.
	Missing Reading = "missing"
	// Unknown means that the source could not be read.
	Unknown Reading = "unknown"
)

// Observation is what one source says of a machine.
type Observation struct {
	Source  Source
	Reading Reading
	// At is when it came to be so, if that is known.
	At time.Time
}

// ShutdownTaintKey is what a cloud controller puts on a node whose machine is off.
const ShutdownTaintKey = "node.cloudprovider.kubernetes.io/shutdown"

var taintSources = map[string]Source{corev1.TaintNodeOutOfService: OutOfServiceTaint, ShutdownTaintKey: ShutdownTaint}

// OutOfService returns the taint by which a person vouches that a machine is off.
func OutOfService() corev1.Taint {
	return corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute}
}

func observeNode(node *corev1.Node) []Observation {
	all := []Observation{{Source: Condition, Reading: Silent}}
	if i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady }); i >= 0 {
		ready := node.Status.Conditions[i]
		all[0].At = ready.LastTransitionTime.Time
		switch ready.Status {
		case corev1.ConditionTrue:
			all[0].Reading = Up
		case corev1.ConditionFalse:
			all[0].Reading = Troubled
		default:
		}
	}
	for _, taint := range node.Spec.Taints {
		if source, ok := taintSources[taint.Key]; ok {
			all = append(all, Observation{Source: source, Reading: Off, At: ptr.Deref(taint.TimeAdded, metav1.Time{}).Time})
		}
	}
	return all
}

// ObserveLease reads a kubelet's heartbeat, which may be nil.
func ObserveLease(lease *coordinationv1.Lease, now time.Time) Observation {
	if lease == nil {
		return Observation{}
	}
	o := Observation{Source: Lease, Reading: Silent}
	if lease.Spec.RenewTime == nil || lease.Spec.LeaseDurationSeconds == nil {
		return o
	}
	// renewTime is the kubelet's clock, and the time of its managedFields entry is the API server's.
	o.At = lease.Spec.RenewTime.Time
	kubelet := slices.IndexFunc(lease.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == "kubelet" && e.Time != nil
	})
	if kubelet >= 0 {
		o.At = lease.ManagedFields[kubelet].Time.Time
	}
	switch age, lasts := now.Sub(o.At), time.Duration(*lease.Spec.LeaseDurationSeconds)*time.Second; {
	case kubelet < 0 && age < -lasts:
		o.Reading = Ahead
	case age <= lasts:
		o.Reading = Up
	}
	return o
}

// KubeletAddress returns the node's first internal IP that may be dialled. A kubelet reports its own
// addresses, so it must not be able to aim the guard at the guard's own loopback or at a metadata
// service. A name is never resolved.
func KubeletAddress(node *corev1.Node) (netip.AddrPort, bool) {
	port := node.Status.DaemonEndpoints.KubeletEndpoint.Port
	if port < 1 || port > math.MaxUint16 {
		return netip.AddrPort{}, false
	}
	for _, address := range node.Status.Addresses {
		ip, err := netip.ParseAddr(address.Address)
		if err == nil && address.Type == corev1.NodeInternalIP && ip.Zone() == "" && ip.Unmap().IsGlobalUnicast() {
			return netip.AddrPortFrom(ip.Unmap(), uint16(port)), true
		}
	}
	return netip.AddrPort{}, false
}

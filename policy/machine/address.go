package machine

import (
	"math"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
)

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

package policy

import (
	"math"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Witness is the result of dialling a node's kubelet port.
type Witness int

const (
	// NotAsked means that the witness is off, the node is Ready, or it has no address that may be dialled.
	NotAsked Witness = iota
	// Silence proves nothing, and never loosens a verdict.
	Silence
	// Answered means that the connection was accepted or refused: something at that address is up.
	Answered
)

func (w Witness) String() string {
	return [...]string{NotAsked: "not_asked", Silence: "silent", Answered: "answered"}[w]
}

// MarshalText writes the result's name.
func (w Witness) MarshalText() ([]byte, error) { return []byte(w.String()), nil }

const (
	answeredSentence = "The machine answered just now, so its containers are probably running."
	silenceSentence  = "The machine did not answer just now, which does not prove that it is off."
)

// Sentence says the result plainly. It is empty for NotAsked.
func (w Witness) Sentence() string {
	return [...]string{NotAsked: "", Silence: silenceSentence, Answered: answeredSentence}[w]
}

// WitnessIn finds the witness's result in a denial or a warning, which is how a client that is
// outside the cluster's network learns it from a dry run.
func WitnessIn(message string) Witness {
	for _, w := range []Witness{Answered, Silence} {
		if strings.Contains(message, w.Sentence()) {
			return w
		}
	}
	return NotAsked
}

// witness asks about a node that is known not to be Ready.
func (in *inquiry) witness(node NodeEvidence) Witness {
	if !in.config.Witness || !node.State.Troubled() {
		return NotAsked
	}
	address, ok := kubeletAddress(node.Node)
	if !ok {
		return NotAsked
	}
	return in.facts.ask(Question{Topic: TopicWitness, Name: address.String()}).witness
}

// kubeletAddress returns the node's first internal IP that may be dialled. A kubelet reports its own
// addresses, so it must not be able to aim the guard at the guard's own loopback or at a metadata
// service. A name is never resolved.
func kubeletAddress(node *corev1.Node) (netip.AddrPort, bool) {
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

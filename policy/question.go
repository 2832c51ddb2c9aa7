package policy

import (
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Topic is a kind of fact.
type Topic string

// Topics with a Name ask for one object of that name.
const (
	TopicNode      Topic = "node"
	TopicLease     Topic = "lease"
	TopicNamespace Topic = "namespace"
	TopicPod       Topic = "pod"
	TopicClaim     Topic = "claim"
	TopicVolume    Topic = "volume"
	TopicSet       Topic = "statefulset"
	TopicKruiseSet Topic = "kruise_statefulset"
	TopicPostgres  Topic = "postgres_cluster"
)

// These topics ask for a list.
const (
	// TopicPodsOnNode is the pods that are bound to the node Name.
	TopicPodsOnNode Topic = "pods_on_node"
	// TopicPodsWithClaims is the pods of a namespace that mount a claim.
	TopicPodsWithClaims Topic = "pods_with_claims"
	TopicClaims         Topic = "claims"
	TopicSets           Topic = "statefulsets"
	TopicKruiseSets     Topic = "kruise_statefulsets"
	// TopicNodeLabels is every node, with its name and labels only.
	TopicNodeLabels Topic = "node_labels"
)

// TopicWitness asks whether anything answers at the address Name, which is "ip:port".
const TopicWitness Topic = "witness"

// Topics returns the topics that are read from the API server.
func Topics() []Topic {
	return []Topic{
		TopicNode, TopicLease, TopicNamespace, TopicPod, TopicClaim, TopicVolume, TopicSet, TopicKruiseSet,
		TopicPostgres, TopicPodsOnNode, TopicPodsWithClaims, TopicClaims, TopicSets, TopicKruiseSets, TopicNodeLabels,
	}
}

// Question is one fact that a rule wants.
type Question struct {
	Topic     Topic
	Namespace string
	Name      string
}

func (q Question) String() string {
	what := strings.ReplaceAll(string(q.Topic), "_", " ")
	switch {
	case q.Name != "":
		return what + " " + Ref{Namespace: q.Namespace, Name: q.Name}.String()
	case q.Namespace != "":
		return what + " in " + q.Namespace
	}
	return what
}

// Answer is the result of reading a fact. The zero Answer is a failure.
type Answer struct {
	read    bool
	objects []metav1.Object
	witness Witness
	err     error
}

var errUnread = errors.New("not read")

// Found answers with what exists. With no object it says that the API server has none.
// The objects may be shared between decisions, which never change them.
func Found(objects ...metav1.Object) Answer {
	return Answer{read: true, objects: objects}
}

// Witnessed answers [TopicWitness].
func Witnessed(w Witness) Answer {
	return Answer{read: true, witness: w}
}

// Failed answers that the fact could not be read.
func Failed(err error) Answer {
	return Answer{err: err}
}

// Err returns why the fact is unknown, or nil if it is known.
func (a Answer) Err() error {
	if !a.read && a.err == nil {
		return errUnread
	}
	return a.err
}

package facts

import (
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

// TopicWitness asks whether anything answers at the address Name, which is "ip:port". The topics that
// are read from the API server are in the table of kinds.
const TopicWitness kinds.Topic = "witness"

// TopicPower asks for the power state in the series that Selector picks, which are those of the node Name.
const TopicPower kinds.Topic = "power"

// Question is one fact that a rule wants.
type Question struct {
	Topic     kinds.Topic
	Namespace string
	Name      string
	// Selector narrows a list by label.
	Selector string
	// Resource is the endpoint of a kind that has no row of its own in the table.
	Resource schema.GroupVersionResource
}

func (q Question) String() string {
	what := strings.ReplaceAll(string(q.Topic), "_", " ")
	switch {
	case q.Name != "":
		return what + " " + kinds.Ref{Namespace: q.Namespace, Name: q.Name}.String()
	case q.Namespace != "":
		return what + " in " + q.Namespace
	}
	return what
}

// Answer is the result of reading a fact. The zero Answer is a failure.
type Answer struct {
	read        bool
	objects     []metav1.Object
	observation machine.Observation
	err         error
}

var errUnread = errors.New("not read")

// Found answers with what exists.
func Found(objects ...metav1.Object) Answer { return Answer{read: true, objects: objects} }

// Observed answers a question about a machine.
func Observed(o machine.Observation) Answer { return Answer{read: true, observation: o} }

// Failed answers that the fact could not be read.
func Failed(err error) Answer { return Answer{err: err} }

// Err returns why the fact is unknown, or nil if it is known.
func (a Answer) Err() error {
	if !a.read && a.err == nil {
		return errUnread
	}
	return a.err
}

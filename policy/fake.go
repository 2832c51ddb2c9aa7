package policy

import (
	"context"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

// Fake is a [Cluster] in memory. Whatever is not among its objects does not exist.
type Fake struct {
	Objects []metav1.Object
	// Fail, if it is set, returns the error of a read that is to fail.
	Fail func(Query) error
	// Witness and PowerState hold for every machine.
	Witness    machine.Reading
	PowerState machine.Observation
}

// NewFake returns a cluster in which every read succeeds.
func NewFake(objects ...metav1.Object) *Fake { return &Fake{Objects: objects} }

// Unreadable returns a cluster in which every read fails.
func Unreadable(err error) *Fake { return &Fake{Fail: func(Query) error { return err }} }

// Read selects among the objects as an API server would.
func (f *Fake) Read(_ context.Context, q Query) ([]metav1.Object, error) {
	selector, err := labels.Parse(q.Selector)
	if err == nil && f.Fail != nil {
		err = f.Fail(q)
	}
	if err != nil {
		return nil, err
	}
	var found []metav1.Object
	for _, object := range f.Objects {
		pod, isPod := object.(*corev1.Pod)
		switch {
		case q.Name != "" && q.Name != object.GetName():
		case q.Namespace != "" && q.Namespace != object.GetNamespace():
		case q.Node != "" && (!isPod || q.Node != pod.Spec.NodeName):
		case !q.Resource.Empty() && !strings.HasPrefix(kinds.RefTo(object).APIVersion, q.Resource.Group+"/"):
		case kinds.Of(object) == q.Kind && selector.Matches(labels.Set(object.GetLabels())):
			found = append(found, object)
		}
	}
	return found, nil
}

func (f *Fake) Probe(context.Context, netip.AddrPort) machine.Reading { return f.Witness }

func (f *Fake) Power(context.Context, string, string) machine.Observation { return f.PowerState }

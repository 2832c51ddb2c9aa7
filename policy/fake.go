package evidence

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/policy/kinds"
)

// Objects is the [Source] for objects that are already in memory, such as those of a manifest.
// Whatever was not added does not exist, and the witness is never asked.
type Objects struct {
	byQuestion map[facts.Question][]metav1.Object
}

// NewObjects indexes the objects under every question that they answer.
func NewObjects(objects ...metav1.Object) *Objects {
	o := &Objects{byQuestion: map[facts.Question][]metav1.Object{}}
	for _, object := range objects {
		kind, namespace := kinds.Of(object), object.GetNamespace()
		if kind == nil {
			continue
		}
		if kind.Home != "" {
			namespace = ""
		}
		questions := []facts.Question{{Topic: kind.One, Namespace: namespace, Name: object.GetName()}, {Topic: kind.All, Namespace: namespace}}
		if namespace != "" {
			questions = append(questions, facts.Question{Topic: kind.All})
		}
		if pod, ok := object.(*corev1.Pod); ok {
			questions = append(questions, facts.Question{Topic: kind.OnNode, Name: pod.Spec.NodeName})
		}
		for _, q := range questions {
			o.byQuestion[q] = append(o.byQuestion[q], object)
		}
	}
	return o
}

// Read answers a question.
func (o *Objects) Read(_ context.Context, q facts.Question) facts.Answer {
	if q.Topic == facts.TopicPower { // Its selector is Prometheus's.
		return facts.Found()
	}
	selector, err := labels.Parse(q.Selector)
	if err != nil {
		return facts.Failed(err)
	}
	q.Selector, q.Resource = "", schema.GroupVersionResource{}
	return facts.Found(slices.DeleteFunc(slices.Clone(o.byQuestion[q]), func(object metav1.Object) bool {
		return !selector.Matches(labels.Set(object.GetLabels()))
	})...)
}

package evidence

import (
	"context"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
)

// Objects is the [Source] for objects that are already in memory, such as those of a manifest.
// Whatever was not added does not exist, and the witness is never asked.
type Objects struct {
	byQuestion map[policy.Question][]metav1.Object
}

// NewObjects indexes the objects under every question that they answer.
func NewObjects(objects ...metav1.Object) *Objects {
	o := &Objects{byQuestion: map[policy.Question][]metav1.Object{}}
	for _, object := range objects {
		for _, q := range questionsAnsweredBy(object) {
			o.byQuestion[q] = append(o.byQuestion[q], object)
		}
	}
	return o
}

// Read answers a question.
func (o *Objects) Read(_ context.Context, q policy.Question) policy.Answer {
	return policy.Found(o.byQuestion[q]...)
}

func questionsAnsweredBy(object metav1.Object) []policy.Question {
	named := func(topic policy.Topic) policy.Question {
		return policy.Question{Topic: topic, Namespace: object.GetNamespace(), Name: object.GetName()}
	}
	listed := func(topic policy.Topic) policy.Question {
		return policy.Question{Topic: topic, Namespace: object.GetNamespace()}
	}
	switch object := object.(type) {
	case *corev1.Node:
		return []policy.Question{named(policy.TopicNode), listed(policy.TopicNodeLabels)}
	case *coordinationv1.Lease:
		return []policy.Question{{Topic: policy.TopicLease, Name: object.Name}}
	case *corev1.Namespace:
		return []policy.Question{named(policy.TopicNamespace)}
	case *corev1.Pod:
		return []policy.Question{
			named(policy.TopicPod), listed(policy.TopicPodsWithClaims), {Topic: policy.TopicPodsOnNode, Name: object.Spec.NodeName},
		}
	case *corev1.PersistentVolumeClaim:
		return []policy.Question{named(policy.TopicClaim), listed(policy.TopicClaims)}
	case *corev1.PersistentVolume:
		return []policy.Question{named(policy.TopicVolume)}
	case *appsv1.StatefulSet:
		if strings.HasPrefix(object.APIVersion, policy.KruiseGroup+"/") {
			return []policy.Question{named(policy.TopicKruiseSet), listed(policy.TopicKruiseSets)}
		}
		return []policy.Question{named(policy.TopicSet), listed(policy.TopicSets)}
	case *policy.PostgresCluster:
		return []policy.Question{named(policy.TopicPostgres)}
	}
	return nil
}

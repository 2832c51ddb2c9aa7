package policy

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Facts is what is known of the cluster at one moment, and what has been asked but not yet read.
// A getter returns nil and no error for an object that does not exist.
type Facts struct {
	now      time.Time
	answers  map[Question]Answer
	open     []Question
	failures []Failure
}

// Failure is a read that did not succeed.
type Failure struct {
	Question Question
	Err      error
}

// NewFacts returns facts that know only the time.
func NewFacts(now time.Time) *Facts {
	return &Facts{now: now, answers: map[Question]Answer{}}
}

// Now returns the moment that the facts describe.
func (f *Facts) Now() time.Time { return f.now }

// Open returns the questions that were asked and have no answer.
func (f *Facts) Open() []Question { return slices.Clone(f.open) }

// Failures returns the reads that failed, in the order in which they were learnt.
func (f *Facts) Failures() []Failure { return f.failures }

// Learn stores an answer.
func (f *Facts) Learn(q Question, a Answer) {
	f.answers[q] = a
	f.open = slices.DeleteFunc(f.open, func(open Question) bool { return open == q })
	if err := a.Err(); err != nil {
		f.failures = append(f.failures, Failure{Question: q, Err: err})
	}
}

func (f *Facts) ask(q Question) Answer {
	answer, ok := f.answers[q]
	if !ok && !slices.Contains(f.open, q) {
		f.open = append(f.open, q)
	}
	return answer
}

func list[T metav1.Object](f *Facts, q Question) ([]T, error) {
	answer := f.ask(q)
	var objects []T
	for _, object := range answer.objects {
		objects = append(objects, object.(T))
	}
	return objects, answer.Err()
}

func get[T metav1.Object](f *Facts, q Question) (object T, err error) {
	answer := f.ask(q)
	if len(answer.objects) > 0 {
		object = answer.objects[0].(T)
	}
	return object, answer.Err()
}

// Pod returns a pod.
func (f *Facts) Pod(namespace, name string) (*corev1.Pod, error) {
	return get[*corev1.Pod](f, Question{Topic: TopicPod, Namespace: namespace, Name: name})
}

// Namespace returns a namespace.
func (f *Facts) Namespace(name string) (*corev1.Namespace, error) {
	return get[*corev1.Namespace](f, Question{Topic: TopicNamespace, Name: name})
}

// Claim returns a PersistentVolumeClaim.
func (f *Facts) Claim(namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	return get[*corev1.PersistentVolumeClaim](f, Question{Topic: TopicClaim, Namespace: namespace, Name: name})
}

// Volume returns a PersistentVolume.
func (f *Facts) Volume(name string) (*corev1.PersistentVolume, error) {
	return get[*corev1.PersistentVolume](f, Question{Topic: TopicVolume, Name: name})
}

// SetOf returns the StatefulSet that controls the pod, if one does.
func (f *Facts) SetOf(pod *corev1.Pod) (*appsv1.StatefulSet, error) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != kindStatefulSet {
		return nil, nil
	}
	topic, ok := map[string]Topic{appsv1.GroupName: TopicSet, KruiseGroup: TopicKruiseSet}[groupKind(*owner).Group]
	if !ok {
		return nil, nil
	}
	set, err := get[*appsv1.StatefulSet](f, Question{Topic: topic, Namespace: pod.Namespace, Name: owner.Name})
	if set == nil || set.UID != owner.UID {
		return nil, err
	}
	return set, nil
}

// Package facts holds what one decision knows of the cluster. It does no I/O: a fact that nobody has
// read yet counts as unreadable, and is noted as an open question.
package facts

import (
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/kinds"
)

// Store is what is known at one moment, and what has been asked but not yet read.
type Store struct {
	now      time.Time
	answers  map[Question]Answer
	open     []Question
	failures []Failure
	settles  bool
}

// Failure is a read that did not succeed.
type Failure struct {
	Question Question
	Err      error
}

// New returns a store that knows only the time.
func New(now time.Time) *Store { return &Store{now: now, answers: map[Question]Answer{}} }

// Now returns the moment that the facts describe.
func (s *Store) Now() time.Time { return s.now }

// Open returns the questions that were asked and have no answer.
func (s *Store) Open() []Question { return slices.Clone(s.open) }

// WillSettle promises that a decision with open questions is made again once they are answered.
func (s *Store) WillSettle() { s.settles = true }

// Provisional reports whether the decision in hand will be thrown away.
func (s *Store) Provisional() bool { return s.settles && len(s.open) > 0 }

// Failures returns the reads that failed, in the order in which they were learnt.
func (s *Store) Failures() []Failure { return s.failures }

// Learn stores an answer.
func (s *Store) Learn(q Question, a Answer) {
	s.answers[q] = a
	s.open = slices.DeleteFunc(s.open, func(open Question) bool { return open == q })
	// Lists that differ only in their selectors fail as one.
	if err := a.Err(); err != nil && !slices.ContainsFunc(s.failures, func(f Failure) bool { return f.Question.String() == q.String() }) {
		s.failures = append(s.failures, Failure{Question: q, Err: err})
	}
}

func (s *Store) ask(q Question) Answer {
	answer, ok := s.answers[q]
	if !ok && !slices.Contains(s.open, q) {
		s.open = append(s.open, q)
	}
	return answer
}

// List returns the objects that answer a question.
func List[T metav1.Object](s *Store, q Question) ([]T, error) {
	answer := s.ask(q)
	var objects []T
	for _, object := range answer.objects {
		objects = append(objects, object.(T))
	}
	return objects, answer.Err()
}

// All returns the objects of a kind in a namespace.
func All[T metav1.Object](s *Store, kind *kinds.Kind, namespace string) ([]T, error) {
	return List[T](s, Question{Topic: kind.All, Namespace: namespace})
}

// Get returns one object, or nil and no error if it does not exist.
func Get[T metav1.Object](s *Store, kind *kinds.Kind, namespace, name string) (object T, err error) {
	answer := s.ask(Question{Topic: kind.One, Namespace: namespace, Name: name})
	if len(answer.objects) > 0 {
		object = answer.objects[0].(T)
	}
	return object, answer.Err()
}

// FromList returns a getter for many objects of a kind that has no namespace. Its first call asks for one list of all.
func FromList[T metav1.Object](s *Store, kind *kinds.Kind) func(name string) (T, error) {
	index := sync.OnceValues(func() (map[string]T, error) {
		objects, err := All[T](s, kind, "")
		byName := map[string]T{}
		for _, object := range objects {
			byName[object.GetName()] = object
		}
		return byName, err
	})
	return func(name string) (T, error) {
		byName, err := index()
		return byName[name], err
	}
}

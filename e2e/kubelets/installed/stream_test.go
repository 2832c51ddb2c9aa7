//go:build e2e

package installed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// answer is what became of a request. A fail-closed entry refuses whether or not the guard was
// reached, so "not admitted" alone would say nothing about the guard.
type answer string

const (
	admitted     answer = "admitted"
	refused      answer = "refused by the guard"
	callFailed   answer = "refused because the call failed"
	callTimedOut answer = "refused because the call timed out"
	notServed    answer = "not served by the API server"
)

func classify(err error) answer {
	switch {
	case err == nil:
		return admitted
	case guard.Refused(err.Error()):
		return refused
	case !strings.Contains(err.Error(), "failed calling webhook"):
		return notServed
	case strings.Contains(err.Error(), "deadline exceeded") || strings.Contains(err.Error(), "Timeout"):
		return callTimedOut
	default:
		return callFailed
	}
}

// forceDelete is a dry run.
func (c *cluster) forceDelete(ctx context.Context, pod types.NamespacedName) (answer, error) {
	err := c.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		DryRun:             []string{metav1.DryRunAll},
	})
	return classify(err), err
}

// answers returns nil if a force delete of the pod gets this answer now.
func (c *cluster) answers(ctx context.Context, pod types.NamespacedName, want answer) error {
	if got, err := c.forceDelete(ctx, pod); got != want {
		return errors.Join(fmt.Errorf("a force delete of %s was %s, want %s", pod, got, want), err)
	}
	return nil
}

const (
	// With two senders, one goes on while the other waits for a timeout.
	senders = 2
	pause   = 200 * time.Millisecond
	// steadyRun is how many answers in a row show that a state has settled.
	steadyRun = 20
)

// stream force deletes the target over and over.
type stream struct {
	t    *testing.T
	stop func()

	mu       sync.Mutex
	answers  []answer
	examples map[answer]string
}

// startStream returns once the stream is flowing.
func (c *cluster) startStream(t *testing.T) *stream {
	t.Helper()
	sending, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	s := &stream{t: t, examples: map[answer]string{}, stop: func() { cancel(); group.Wait() }}
	t.Cleanup(s.stop)
	for range senders {
		// A request under way outlasts sending, so that stopping does not count as a failure.
		group.Go(func() { wait.Until(func() { s.record(c.forceDelete(t.Context(), target)) }, pause, sending.Done()) })
	}
	s.awaitRun(refused, senders)
	return s
}

func (s *stream) record(a answer, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers = append(s.answers, a)
	if _, seen := s.examples[a]; !seen {
		s.examples[a] = fmt.Sprintf("%s: %v", time.Now().Format(time.TimeOnly), err)
	}
}

func (s *stream) since(start int) []answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.answers[start:])
}

// awaitRun waits until that many new answers in a row are the wanted one.
func (s *stream) awaitRun(want answer, length int) {
	s.t.Helper()
	start := len(s.since(0))
	testutil.Await(s.t, fmt.Sprintf("%d requests in a row to be %s", length, want), func(context.Context) error {
		answers := s.since(start)
		if latest := tally(answers[max(0, len(answers)-length):]); latest[want] < length {
			return fmt.Errorf("the latest are %v", latest)
		}
		return nil
	})
}

// finish waits until the guard decides steadily, and ends the stream. The test fails if any request
// was neither refused by the guard nor given one of the tolerated answers.
func (s *stream) finish(tolerated ...answer) {
	s.t.Helper()
	s.awaitRun(refused, steadyRun)
	s.stop()
	counts := tally(s.answers)
	s.t.Logf("force deletes: %v", counts)
	for a, count := range counts {
		if a != refused && !slices.Contains(tolerated, a) {
			s.t.Errorf("%d of %d force deletes were %s, the first at %s", count, len(s.answers), a, s.examples[a])
		}
	}
}

func tally(answers []answer) map[answer]int {
	counts := map[answer]int{}
	for _, a := range answers {
		counts[a]++
	}
	return counts
}

package kube

import (
	"context"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// How the API server words the two ways in which one of the guard's entries refuses a request.
var (
	denial     = regexp.MustCompile(`^admission webhook "[^"]*\batmostone\.io" denied the request: `)
	failedCall = regexp.MustCompile(`^Internal error occurred: failed calling webhook "[^"]*\batmostone\.io": ` +
		`(?:failed to call webhook: )?(.*)`)
)

// Reply is what the API server said to one write.
type Reply struct {
	Err      error
	Warnings []string
	// Digest is the guard's decision, if the request was a dry run that it judged.
	policy.Digest
}

// Send makes a request with the context that it passes on, and keeps the warnings that come back.
func Send(ctx context.Context, request func(context.Context) error) Reply {
	var reply Reply
	reply.Err = request(context.WithValue(ctx, warningRouter{}, &reply))
	return reply
}

// warningRouter hands a warning to the Send that it belongs to, and drops any other.
type warningRouter struct{}

func (warningRouter) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if reply, ok := ctx.Value(warningRouter{}).(*Reply); ok && !reply.Read(text) {
		reply.Warnings = append(reply.Warnings, text)
	}
}

// Denied reports whether the guard itself refused the request.
func (r Reply) Denied() bool {
	return r.Err != nil && denial.MatchString(r.Err.Error())
}

// CallFailure returns the API server's error if it refused the request because it could not call the guard.
func (r Reply) CallFailure() (string, bool) {
	if r.Err == nil {
		return "", false
	}
	match := failedCall.FindStringSubmatch(r.Err.Error())
	if match == nil {
		return "", false
	}
	return match[1], true
}

// Forbidden reports whether the user lacks the right to send the request.
func (r Reply) Forbidden() bool { return !r.Denied() && lacksRight(r.Err) }

func lacksRight(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot ")
}

// Seen returns what the guard saw of a machine.
func (r Reply) Seen() []machine.Observation {
	// The dial of a Ready node only tests the witness.
	ready := machine.Machine{}.With(r.Observations...).State == machine.Ready
	return slices.DeleteFunc(slices.Clone(r.Observations), func(o machine.Observation) bool { return ready && o.Source == machine.Witness })
}

// probed returns the observations that the plugin cannot make itself.
func (r Reply) probed() []machine.Observation {
	own := []machine.Source{machine.Condition, machine.Lease, machine.OutOfServiceTaint, machine.ShutdownTaint}
	return slices.DeleteFunc(r.Seen(), func(o machine.Observation) bool { return slices.Contains(own, o.Source) })
}

func DryRun(dry bool) []string {
	if dry {
		return policy.DryRunForDigest()
	}
	return nil
}

// Cause shortens an error for a line that already says what was tried.
func Cause(err error) string {
	if lacksRight(err) {
		return "you lack the right"
	}
	return runbook.Excerpt(strings.Join(strings.Fields(err.Error()), " "))
}

// DescribeFailures gives a line to each.
func DescribeFailures(failures []policy.Failure) (lines []string) {
	for _, failure := range failures {
		lines = append(lines, failure.Query.String()+": "+Cause(failure.Err))
	}
	return lines
}

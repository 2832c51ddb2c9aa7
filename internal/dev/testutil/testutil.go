// Package testutil holds the helpers that the tests share.
package testutil

import (
	"context"
	"fmt"
	"os/exec"
	"testing"

	"golang.org/x/sync/errgroup"

	"atmostone.io/atmostone/internal/dev/poll"
)

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Await waits until condition returns nil, or ends the test with what it last returned.
func Await(t testing.TB, what string, condition func(context.Context) error) {
	t.Helper()
	Must(t, poll.Until(t.Context(), what, condition))
}

// Unless returns an error unless ok is true. It makes the result of a condition for Await.
func Unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Installed returns the path of a program on the PATH, or ends the test and names the Debian package that has it.
func Installed(t testing.TB, program, debianPackage string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Fatalf("%v; on Debian: apt-get install %s", err, debianPackage)
	}
	return path
}

// InParallel does n jobs, width at a time, and fails with the first error.
func InParallel(t *testing.T, width, n int, do func(i int) error) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(width)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	Must(t, group.Wait())
}

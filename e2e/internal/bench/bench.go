// Package bench measures the guard beside the alternatives, on a real API server on loopback.
//
// Each measure is one file. It runs its contenders in interleaved rounds, so that a ratio compares
// neighbours in time, and it fails unless every contender really did the work.
package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"atmostone.io/atmostone/e2e/internal/guard"
)

type measure struct {
	name   string
	rounds int
	take   func(context.Context, run) (table, error)
}

var measures = []measure{
	{"lives", 5, measureLives},
	{"refusal", 5, measureRefusal},
	{"burst", 5, measureBurst},
	{"zone", 2, measureZone},
	{"large", 3, measureLarge},
	{"trash", 2, measureTrash},
	{"verdicts", 1, measureVerdicts},
}

// AllMeasures names every measure, as Options.Measures takes them.
func AllMeasures() string {
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	return strings.Join(names, ",")
}

// Options choose what to measure.
type Options struct {
	// Measures are names, separated by commas.
	Measures string
	// Rounds, unless it is 0, replaces each measure's own number.
	Rounds int
	// Percent scales each load. The targets are for 100.
	Percent int
	// Against, if set, is the path of another build of the server, with which refusal, burst and zone compare this one.
	Against string
}

func (o Options) choose() ([]measure, error) {
	if o.Rounds < 0 {
		return nil, fmt.Errorf("-rounds is %d: want 1 or more", o.Rounds)
	}
	if o.Percent < 1 || o.Percent > 100 {
		return nil, fmt.Errorf("-percent is %d: want 1 to 100", o.Percent)
	}
	var chosen []measure
	for name := range strings.SplitSeq(o.Measures, ",") {
		i := slices.IndexFunc(measures, func(m measure) bool { return m.name == name })
		if i < 0 {
			return nil, fmt.Errorf("unknown measure %q: the choices are %s", name, AllMeasures())
		}
		m := measures[i]
		m.rounds = cmp.Or(o.Rounds, m.rounds)
		chosen = append(chosen, m)
	}
	return chosen, nil
}

func (o Options) builds() ([]contender, error) {
	if o.Against == "" {
		return []contender{atmostone}, nil
	}
	path, err := filepath.Abs(o.Against)
	if err == nil {
		_, err = exec.LookPath(path)
	}
	if err != nil {
		return nil, fmt.Errorf("-against: %w", err)
	}
	return []contender{atmostone, build("the other build", path)}, nil
}

// Run takes the measures, and prints each as it ends. A missed target is printed, and is no error.
func Run(ctx context.Context, o Options, out, progress io.Writer) error {
	chosen, err := o.choose()
	if err != nil {
		return err
	}
	builds, err := o.builds()
	if err != nil {
		return err
	}
	machine, err := describeMachine(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s\nEach figure is the median of its rounds, with the lowest and the highest.\n", machine)
	started := time.Now()
	fmt.Fprintln(progress, "Building the server.")
	if err := buildAsReleased(ctx); err != nil {
		return err
	}
	for _, m := range chosen {
		r := run{name: m.name, rounds: m.rounds, percent: o.Percent, builds: builds, started: started, progress: progress}
		result, err := m.take(ctx, r)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		fmt.Fprintf(out, "\n%s: %s", m.name, result)
	}
	fmt.Fprintf(progress, "Done in %s.\n", time.Since(started).Round(time.Second))
	return nil
}

// buildAsReleased leaves out cgo, since the C library would add to the resident memory.
func buildAsReleased(ctx context.Context) error {
	for name, value := range map[string]string{"CGO_ENABLED": "0", "GOFLAGS": os.Getenv("GOFLAGS") + " -trimpath"} {
		defer os.Setenv(name, os.Getenv(name))
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	_, err := guard.Build(ctx, guard.Server)
	return err
}

// run is one taking of a measure.
type run struct {
	name            string
	rounds, percent int
	// builds are this one, and then the other if there is one.
	builds   []contender
	started  time.Time
	progress io.Writer
}

// scale shrinks a full-size count.
func (r run) scale(n int) int { return max(1, n*r.percent/100) }

func (r run) say(message string) {
	fmt.Fprintf(r.progress, "%6s  %s: %s\n", time.Since(r.started).Round(time.Second), r.name, message)
}

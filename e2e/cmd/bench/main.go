// Command bench measures the guard beside the alternatives. docs/performance.md explains the figures.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"atmostone.io/atmostone/e2e/internal/bench"
	"atmostone.io/atmostone/internal/dev/process"
)

func main() {
	process.Main("bench", run)
}

func run(ctx context.Context) error {
	var o bench.Options
	flag.StringVar(&o.Measures, "measures", bench.AllMeasures(), "the measures to take, separated by commas")
	flag.IntVar(&o.Rounds, "rounds", 0, "the rounds of each measure (default: its own number, from 1 to 5)")
	flag.IntVar(&o.Percent, "percent", 100, "the size of each load, in percent; a small one shows only that the measure works")
	flag.StringVar(&o.Against, "against", "", "the `path` of another build of the server, to compare with in refusal, burst and zone")
	flag.Parse()
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	return bench.Run(ctx, o, os.Stdout, os.Stderr)
}

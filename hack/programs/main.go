// Command programs fetches and runs the pinned programs that the tests and linters need.
//
//	programs fetch [NAME...]    get the named programs, or else all that `make test` needs
//	programs run NAME [ARG...]  get one and run it
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
)

var forTests = []programs.Program{programs.Etcd, programs.APIServer, programs.ControllerManager, programs.Kubectl, programs.Helm}

func main() {
	process.Main("programs", func(ctx context.Context) error { return run(ctx, os.Args[1:]) })
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) >= 1 && args[0] == "fetch":
		return fetch(ctx, args[1:])
	case len(args) >= 2 && args[0] == "run":
		path, err := programs.Path(ctx, programs.Program(args[1]))
		if err != nil {
			return err
		}
		return syscall.Exec(path, args[1:], os.Environ())
	default:
		return errors.New("usage: programs fetch [NAME...], or programs run NAME [ARG...]")
	}
}

func fetch(ctx context.Context, names []string) error {
	var wanted []programs.Program
	for _, name := range names {
		wanted = append(wanted, programs.Program(name))
	}
	if wanted == nil {
		wanted = forTests
	}
	for _, p := range wanted {
		path, err := programs.Path(ctx, p)
		if err != nil {
			return err
		}
		fmt.Printf("%-24s %s\n", p, path)
	}
	return nil
}

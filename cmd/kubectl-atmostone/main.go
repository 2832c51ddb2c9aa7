// Command kubectl-atmostone is the kubectl plugin that gets a deleted disk back, or frees a stuck pod without a second writer.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"

	"atmostone.io/atmostone/internal/plugin/output"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(int(run(ctx, os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr})))
}

// run takes the command line, whose first word is the program's name.
func run(ctx context.Context, argv []string, streams genericiooptions.IOStreams) output.ExitCode {
	// client-go logs errors that it also returns, and would print them unfiltered.
	klog.SetLogger(klog.Logger{})
	root, p := rootCommand(streams)
	args := argv[1:]
	if strings.HasPrefix(filepath.Base(argv[0]), completerName) {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		out := output.New(streams.ErrOut, p.ConnectionFlags()...)
		out.Say(output.Plain, strings.Split("error: "+strings.ReplaceAll(err.Error(), "\n", "\n  "), "\n")...)
		if known, ok := errors.AsType[output.Curable](err); ok {
			out.Step("", known.Cure)
		}
		return output.ExitError
	}
	return p.Code
}

// completerName is the program that kubectl runs to complete a plugin's arguments. A link of that name
// to this one is enough.
const completerName = "kubectl_complete-atmostone"

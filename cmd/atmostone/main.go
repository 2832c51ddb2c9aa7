// Command atmostone is the admission webhook that refuses dangerous deletes, and keeps deleted disks in a trash.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"atmostone.io/atmostone/internal/server"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if err := server.NewCommand().ExecuteContext(ctx); err != nil {
		time.AfterFunc(3*time.Second, func() { os.Exit(1) }) // in case nobody reads stderr
		fmt.Fprintln(os.Stderr, "atmostone:", err)
		os.Exit(1)
	}
}

// Command image writes the guard's container image to an archive. It reads VERSION, IMAGE_ENGINE and
// IMAGE_BUILDER, which docs/testing.md explains. Run it from the checkout's root.
package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"atmostone.io/atmostone/internal/dev/image"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/release"
)

// local is the builder that stands for this machine's Go toolchain.
const local = "local"

func main() { process.Main("image", run) }

func run(ctx context.Context) (err error) {
	o := image.Options{Root: ".", Archive: "dist/atmostone-image.tar", Progress: os.Stderr}
	if o.Version, err = release.Resolve(o.Root, os.Getenv("VERSION")); err != nil {
		return err
	}
	names, err := o.Names()
	if err != nil {
		return err
	}
	if err := build(ctx, o); err != nil {
		return err
	}
	fmt.Printf("Wrote %s, which holds %s\n", o.Archive, strings.Join(names, " and "))
	return nil
}

func build(ctx context.Context, o image.Options) error {
	builder := os.Getenv("IMAGE_BUILDER")
	if builder == local {
		return image.BuildLocally(ctx, o)
	}
	found, err := image.FindEngine(ctx, os.Getenv("IMAGE_ENGINE"))
	if err != nil {
		return err
	}
	if builder == "" {
		if builder, err = image.DefaultBuilder(o.Root); err != nil {
			return err
		}
	}
	return image.Build(ctx, found, builder, o)
}

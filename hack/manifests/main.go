// Command manifests writes deploy/chart/generated from Go, and then the plain manifests from the chart.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
)

func main() { process.Main("manifests", run) }

func run(ctx context.Context) error {
	root, err := programs.Root()
	if err != nil {
		return err
	}
	for _, f := range files {
		text, err := f.text(ctx)
		if err != nil {
			return err
		}
		path := filepath.Join(root, f.path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
		fmt.Println("wrote", f.path)
	}
	return nil
}

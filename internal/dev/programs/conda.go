package programs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"atmostone.io/atmostone/internal/dev/process"
)

// conda is a set of conda-forge packages, each NAME=VERSION, that are installed together.
type conda []string

func (c conda) folder() (string, error) {
	return strings.ReplaceAll(c[0], "=", "-") + "-" + digest(strings.Join(c, " ")), nil
}

func (c conda) install(ctx context.Context, p Program, dir string) error {
	progress("Fetching %s from conda-forge.", strings.Join(c, ", "))
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	args := append([]string{"create", "--yes", "--quiet", "--prefix", partial, "--override-channels", "--channel", "conda-forge"}, c...)
	if _, err := process.Output(exec.CommandContext(ctx, "micromamba", args...)); err != nil {
		return fmt.Errorf("%w\nWithout micromamba on the PATH, it is built from source, unless K8S_VERSION names an older release", err)
	}
	if !exists(filepath.Join(partial, "bin", p.file())) {
		return fmt.Errorf("it is in none of %s", strings.Join(c, ", "))
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.Rename(partial, dir)
}

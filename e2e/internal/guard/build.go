package guard

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
)

// Program is one of the programs under cmd.
type Program string

// The programs that Build knows.
const (
	Server Program = "atmostone"
	Plugin Program = "kubectl-atmostone"
)

// built holds the path of each Program that this process has found up to date.
var built sync.Map

// Build compiles p from the checkout and returns its path. Both programs land in one folder of the cache,
// which all tests of this checkout share, so Go links each only when its source has changed.
func Build(ctx context.Context, p Program) (string, error) {
	if path, ok := built.Load(p); ok {
		return path.(string), nil
	}
	root, err := programs.Root()
	if err != nil {
		return "", err
	}
	dir, err := programs.CacheDir(filepath.Join("checkouts", root))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	path := filepath.Join(dir, string(p))
	lock := flock.New(path + ".lock")
	defer lock.Close()
	if err := lock.Lock(); err != nil {
		return "", err
	}
	// Leaving out the debugger's tables shortens the link.
	cmd := exec.CommandContext(ctx, "go", "build", "-ldflags=-w", "-o", path, "./cmd/"+string(p))
	cmd.Dir = root
	if _, err := process.Output(cmd); err != nil {
		return "", err
	}
	built.Store(p, path)
	return path, nil
}

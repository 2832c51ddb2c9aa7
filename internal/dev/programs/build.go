package programs

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"atmostone.io/atmostone/internal/dev/process"
)

// build is a Go program whose version is pinned, by a module of this checkout or in pkg itself.
type build struct {
	module          string // "" for a pkg of the form PATH@VERSION
	pkg             string
	stampKubernetes bool
	minutes         int // on two cores, with Go's cache holding only the programs that are fetched before it
}

func (b build) folder() (string, error) {
	if b.module == "" {
		return path.Base(b.pkg), nil
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	pins, err := os.ReadFile(filepath.Join(root, b.module, "go.mod"))
	var main []byte
	if err == nil && strings.HasPrefix(b.pkg, "./") {
		main, err = os.ReadFile(filepath.Join(root, b.module, b.pkg, "main.go"))
	}
	return path.Base(b.module) + "-" + digest(string(pins)+string(main)), err
}

func (b build) install(ctx context.Context, p Program, dir string) error {
	progress("Building %s from source, once. That takes about %d min on two cores.", p, b.minutes)
	partial := filepath.Join(dir, "partial")
	built := filepath.Join(partial, p.file())
	// With the image's flags, the two share what Go has compiled.
	args := []string{"install", "-trimpath"}
	if b.module != "" {
		args = []string{"build", "-trimpath", "-o", built}
	}
	if b.stampKubernetes {
		stamp, err := b.kubernetesStamp(ctx)
		if err != nil {
			return err
		}
		args = append(args, "-ldflags", stamp)
	}
	cmd, err := b.goCommand(ctx, append(args, b.pkg)...)
	if err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, "GOBIN="+partial)
	if _, err := process.Output(cmd); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o755); err != nil {
		return err
	}
	return os.Rename(built, filepath.Join(dir, "bin", p.file()))
}

// kubernetesStamp gives the linker flags without which Kubernetes calls itself v0.0.0.
func (b build) kubernetesStamp(ctx context.Context) (string, error) {
	cmd, err := b.goCommand(ctx, "list", "-m", "-f", "{{.Version}}", "k8s.io/kubernetes")
	if err != nil {
		return "", err
	}
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("reading the version of k8s.io/kubernetes in %s: %w", b.module, err)
	}
	version := strings.TrimSpace(string(out))
	if !strings.HasPrefix(version, "v"+newest+".") {
		return "", fmt.Errorf("%s pins Kubernetes %s, but stands for K8S_VERSION=%s", b.module, version, newest)
	}
	major, minor, _ := strings.Cut(newest, ".")
	var flags []string
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		flags = append(flags, "-X", pkg+".gitVersion="+version, "-X", pkg+".gitMajor="+major, "-X", pkg+".gitMinor="+minor)
	}
	return strings.Join(flags, " "), nil
}

func (b build) goCommand(ctx context.Context, args ...string) (*exec.Cmd, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = filepath.Join(root, b.module)
	// No C compiler is needed, and the program is for this machine whatever the caller is building.
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOOS=", "GOARCH=")
	// The compiler is faster with fewer garbage collections.
	cmd.Env = append(cmd.Env, "GOGC=400", "GOMEMLIMIT=3GiB")
	return cmd, nil
}

// Source returns the folder of an operator's pinned Go module, which holds its manifests.
func Source(ctx context.Context, p Program, module string) (string, error) {
	cmd, err := catalog[p].build.goCommand(ctx, "mod", "download", "-json", module)
	if err != nil {
		return "", err
	}
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("downloading %s: %w\n%s", module, err, out)
	}
	var downloaded struct{ Dir string }
	err = json.Unmarshal(out, &downloaded)
	return downloaded.Dir, err
}

func digest(text string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(text))) }

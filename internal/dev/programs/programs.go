// Package programs finds the programs that tests run, and fetches or builds each on first use.
//
// They come from conda-forge where it has them and micromamba is on the PATH, else from pinned Go modules, and are
// kept in the user's cache folder. docs/testing.md has the exceptions.
package programs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// Program is the name of a program.
type Program string

// The programs that Path knows.
const (
	Etcd              Program = "etcd"
	APIServer         Program = "kube-apiserver"
	ControllerManager Program = "kube-controller-manager"
	Scheduler         Program = "kube-scheduler"
	Kubelet           Program = "kubelet"
	Kubectl           Program = "kubectl"
	Helm              Program = "helm"
	Helm3             Program = "helm3"
	GolangCILint      Program = "golangci-lint"
	Actionlint        Program = "actionlint"
	GoReleaser        Program = "goreleaser"
	Syft              Program = "syft"
	Crane             Program = "crane"
	CertManager       Program = "cert-manager"
	CloudNativePG     Program = "cloudnative-pg"
	CSIDriver         Program = "csi-folders"
	CSIProvisioner    Program = "csi-provisioner"
	CSIAttacher       Program = "csi-attacher"
	Flux              Program = "kustomize-controller"
)

// file is the program's name on disk, where Helm 3 is plain helm.
func (p Program) file() string { return strings.TrimSuffix(string(p), "3") }

// source is one way to get a program.
type source interface {
	// folder names the source in the cache. It changes whenever the pinned version does.
	folder() (string, error)
	// install makes dir/bin/PROGRAM, which appears whole or not at all.
	install(ctx context.Context, p Program, dir string) error
}

// Path returns the absolute path of p. The first call may fetch or build it, with progress on stderr.
// Several processes may call it at once.
func Path(ctx context.Context, p Program) (string, error) {
	if path, err := fromAssets(p); path != "" || err != nil {
		return path, err
	}
	_, err := exec.LookPath("micromamba")
	from, err := choose(p, os.Getenv("K8S_VERSION"), err == nil)
	if err != nil {
		return "", err
	}
	path, err := cached(ctx, p, from)
	if err != nil {
		return "", fmt.Errorf("getting %s: %w", p, err)
	}
	return path, nil
}

// fromAssets returns "" for a program that should come from elsewhere. The usual folder, from
// setup-envtest, holds only etcd, kube-apiserver and kubectl.
func fromAssets(p Program) (string, error) {
	dir := os.Getenv("KUBEBUILDER_ASSETS")
	if dir == "" || !catalog[p].cluster {
		return "", nil
	}
	if !exists(filepath.Join(dir, string(APIServer))) {
		return "", fmt.Errorf("KUBEBUILDER_ASSETS is %q, which holds no %s", dir, APIServer)
	}
	if path := filepath.Join(dir, string(p)); exists(path) {
		return filepath.Abs(path)
	}
	return "", nil
}

// CacheDir names a folder in the project's part of the user's cache.
func CacheDir(folder string) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "atmostone", folder), err
}

func cached(ctx context.Context, p Program, from source) (string, error) {
	folder, err := from.folder()
	if err != nil {
		return "", err
	}
	dir, err := CacheDir(folder)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "bin", p.file())
	if exists(path) {
		return path, nil
	}

	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	defer lock.Close()
	defer heartbeat(p)()
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return "", err
	}
	if exists(path) { // whoever held the lock has installed it
		return path, nil
	}
	return path, from.install(ctx, p, dir)
}

// heartbeat shows that a long, silent build is alive, until stop is called.
func heartbeat(p Program) (stop func()) {
	start, ticker, done := time.Now(), time.NewTicker(30*time.Second), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				progress("  still getting %s (%s)", p, time.Since(start).Round(time.Second))
			case <-done:
				return
			}
		}
	}()
	return func() { close(done) }
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Root returns the top folder of the checkout.
func Root() (string, error) { return root() }

var root = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env GOMOD: %w", err)
	}
	dir := filepath.Dir(strings.TrimSpace(string(out)))
	if !exists(filepath.Join(dir, toolsModule, "go.mod")) {
		return "", errors.New("run this from a checkout of atmostone")
	}
	return dir, nil
})

package programs

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestTheSourceFollowsTheVersionAndTheMachine(t *testing.T) {
	for _, c := range []struct {
		program    Program
		version    string
		micromamba bool
		want       string // the start of the folder, or of the error
	}{
		{APIServer, "", true, "kubernetes-server-1.34."},
		{APIServer, "", false, "tools-"},
		{Kubectl, "1.30", true, "kubernetes-server-1.30."},
		{Etcd, "1.37", true, "tools-"},
		{Helm, "1.37", true, "kubernetes-helm-"},
		{Helm, "", false, "helm@v"},
		{Helm3, "", true, "kubernetes-helm-3."},
		{CertManager, "", true, "neighbours-"},
		{APIServer, "1.30", false, "K8S_VERSION=1.30 comes from conda-forge, and micromamba is not on the PATH"},
		{APIServer, "v1.34", true, `K8S_VERSION is "v1.34": the choices are 1.30, 1.34 and 1.37`},
		{"docker", "", true, `unknown program "docker": the choices are [actionlint cert-manager `},
	} {
		t.Run(fmt.Sprintf("%s,version=%s,micromamba=%t", c.program, c.version, c.micromamba), func(t *testing.T) {
			var got string
			from, err := choose(c.program, c.version, c.micromamba)
			if err == nil {
				got, err = from.folder()
			}
			if err != nil {
				got = err.Error()
			}
			if !strings.HasPrefix(got, c.want) {
				t.Errorf("got %q, want %q...", got, c.want)
			}
		})
	}
}

func TestKubebuilderAssetsComeFirst(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("KUBEBUILDER_ASSETS", dir)
	if _, err := Path(t.Context(), Etcd); err == nil || !strings.Contains(err.Error(), "holds no kube-apiserver") {
		t.Errorf("an empty folder gave %v", err)
	}

	want := filepath.Join(dir, "kube-apiserver")
	if err := os.WriteFile(want, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	if got, err := Path(t.Context(), APIServer); got != want {
		t.Errorf("got %q, %v; want %s", got, err, want)
	}
	if got, err := fromAssets(ControllerManager); got != "" || err != nil {
		t.Errorf("got %q, %v; want a program that the folder lacks to come from elsewhere", got, err)
	}
}

type slowSource struct{ installs atomic.Int32 }

func (*slowSource) folder() (string, error) { return "slow", nil }

func (s *slowSource) install(_ context.Context, p Program, dir string) error {
	s.installs.Add(1)
	time.Sleep(100 * time.Millisecond)
	return os.MkdirAll(filepath.Join(dir, "bin", string(p)), 0o700)
}

func TestCallersAtOnceShareOneInstall(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir()) // macOS
	var from slowSource
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			if path, err := cached(t.Context(), Helm, &from); err != nil || !exists(path) {
				t.Errorf("got %q, %v; want a path that exists", path, err)
			}
		})
	}
	callers.Wait()
	if got := from.installs.Load(); got != 1 {
		t.Errorf("installed %d times", got)
	}
}

//go:build e2e

// `make test-release` runs these tests.

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/testutil"
)

const (
	imageName = "atmostone-image.tar"
	chartName = "atmostone-7.8.9-rc.1.tgz"

	untaggedClone = `git init -q && git remote add origin https://example.com/a/b &&
		git -c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -q --allow-empty -m a`
)

var archiveName = fmt.Sprintf("atmostone_v7.8.9-rc.1_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)

func TestARelease(t *testing.T) {
	dist := makeRelease(t, "dist", untaggedClone, "DIST_URL=https://example.com/v7/")
	output := func(t *testing.T, command ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir, cmd.Env = dist, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
		out, err := process.Output(cmd)
		testutil.Must(t, err)
		return out
	}
	run := func(t *testing.T, want string, command ...string) {
		t.Helper()
		if out := output(t, command...); !strings.Contains(out, want) {
			t.Errorf("%s: want %q in the output, got:\n%s", command, want, out)
		}
	}
	list := func(t *testing.T, want []string, command ...string) {
		t.Helper()
		if diff := cmp.Diff(want, slices.Sorted(strings.FieldsSeq(output(t, command...)))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", command, diff)
		}
	}

	t.Run("adds its files beside the image, and no others", func(t *testing.T) {
		list(t, []string{chartName, imageName, "atmostone.yaml", archiveName, "checksums.txt"}, "ls", "-A")
	})
	t.Run("matches its checksums", func(t *testing.T) {
		run(t, chartName+": OK\n"+archiveName+": OK\natmostone.yaml: OK\n", "sha256sum", "--check", "checksums.txt")
	})
	t.Run("has programs that run outside the checkout", func(t *testing.T) {
		dir := t.TempDir()
		list(t, []string{"LICENSE", "atmostone", "kubectl-atmostone"}, "tar", "-xvzf", archiveName, "-C", dir)
		run(t, "v7.8.9-rc.1", dir+"/atmostone", "version")
		run(t, "kind: ValidatingWebhookConfiguration", dir+"/atmostone", "registration")
		run(t, "v7.8.9-rc.1", dir+"/kubectl-atmostone", "version")
	})
	t.Run("has a chart that installs this version's image", func(t *testing.T) {
		helm, err := programs.Path(t.Context(), programs.Helm)
		testutil.Must(t, err)
		run(t, "localhost/atmostone:7.8.9-rc.1", helm, "template", "atmostone", chartName)
		run(t, "AtmostoneDown", helm, "template", "atmostone", chartName, "--set", "monitoring.prometheusRule.enabled=true")
	})
	t.Run("has a krew manifest that describes the archive", func(t *testing.T) {
		want := krewPlatform{
			URI: "https://example.com/v7/" + archiveName, Bin: "kubectl-atmostone",
			SHA256: strings.Fields(output(t, "sha256sum", archiveName))[0],
		}
		if diff := cmp.Diff(krewSpec{"v7.8.9-rc.1", []krewPlatform{want}}, readKrew(t, dist)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
	t.Run("is the same bytes from a later copy with no git, another umask and another time zone", func(t *testing.T) {
		again := makeRelease(t, "dist", "umask 077 && chmod 600 LICENSE", "TZ=Asia/Tokyo")
		for _, name := range []string{archiveName, chartName} {
			output(t, "cmp", name, filepath.Join(again, name))
		}
		want := readKrew(t, dist)
		want.Platforms[0].URI = archiveName
		if diff := cmp.Diff(want, readKrew(t, again)); diff != "" {
			t.Errorf("the krew manifest with no DIST_URL (-want +got):\n%s", diff)
		}
	})
}

// makeRelease copies the source, runs the shell command prepare and then `make TARGET` in the copy, and
// returns its dist folder, which held an image before.
func makeRelease(t *testing.T, target, prepare string, variables ...string) (dist string) {
	t.Helper()
	root, err := programs.Root()
	testutil.Must(t, err)
	entries, err := os.ReadDir(root)
	testutil.Must(t, err)
	source := t.TempDir()
	for _, entry := range entries {
		if !slices.Contains([]string{".git", "bin", "dist"}, entry.Name()) {
			_, err := process.Output(exec.CommandContext(t.Context(), "cp", "-R", filepath.Join(root, entry.Name()), source))
			testutil.Must(t, err)
		}
	}
	dist = filepath.Join(source, "dist")
	testutil.Must(t, os.Mkdir(dist, 0o755))
	testutil.Must(t, os.WriteFile(filepath.Join(dist, imageName), nil, 0o644))

	args := []string{"-c", prepare + ` && make "$@"`, "sh", target, "VERSION=v7.8.9-rc.1", "DIST_URL=", "DIST_PLATFORMS=" + runtime.GOOS + "/" + runtime.GOARCH}
	cmd := exec.CommandContext(t.Context(), "sh", append(args, variables...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = source, t.Output(), t.Output()
	testutil.Must(t, cmd.Run())
	return dist
}

type krewSpec struct {
	Version   string
	Platforms []krewPlatform
}

type krewPlatform struct{ URI, SHA256, Bin string }

func readKrew(t *testing.T, dist string) krewSpec {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dist, "atmostone.yaml"))
	testutil.Must(t, err)
	var manifest struct{ Spec krewSpec }
	testutil.Must(t, yaml.Unmarshal(text, &manifest))
	return manifest.Spec
}

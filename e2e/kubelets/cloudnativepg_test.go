//go:build e2e

package kubelets

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"atmostone.io/atmostone/e2e/internal/rig"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// installCloudNativePG applies the operator's own manifest, and leaves it running on the given node.
func (c cluster) installCloudNativePG(t *testing.T, node *rig.Node) {
	t.Helper()
	const image = "localhost/cloudnative-pg:1"
	manager, err := programs.Path(t.Context(), programs.CloudNativePG)
	testutil.Must(t, err)
	inImage := "operator/manager_" + runtime.GOARCH
	c.loadImage(t, image, fstest.MapFS{inImage: copyOf(t, manager), "manager": linkTo(inImage)})

	source, err := programs.Source(t.Context(), programs.CloudNativePG, "github.com/cloudnative-pg/cloudnative-pg")
	testutil.Must(t, err)
	_, version, _ := strings.Cut(filepath.Base(source), "@v")
	manifest, err := os.ReadFile(filepath.Join(source, "releases", "cnpg-"+version+".yaml"))
	testutil.Must(t, err)
	_, err = c.Apply(t.Context(), strings.NewReplacer(
		"ghcr.io/cloudnative-pg/cloudnative-pg:"+version, image,
		"imagePullPolicy: Always", "imagePullPolicy: Never",
		"cpu: 100m", "cpu: 1", // with a tenth of a busy core, it misses its probes
		"serviceAccountName: cnpg-manager", "serviceAccountName: cnpg-manager\n      nodeName: "+node.Name,
	).Replace(string(manifest)), "--server-side")
	testutil.Must(t, err)
	c.do(t, "-n cnpg-system rollout status deployment/cnpg-controller-manager --timeout=3m")
}

// postgresHome returns the folder of this machine's PostgreSQL, which is named after its major version.
func postgresHome(t *testing.T) string {
	t.Helper()
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres") // the pattern is well formed
	if servers == nil {
		t.Fatal("this test needs PostgreSQL in /usr/lib/postgresql; on Debian: apt-get install postgresql")
	}
	return filepath.Dir(filepath.Dir(servers[len(servers)-1]))
}

// loadPostgresImage packs this machine's PostgreSQL as CloudNativePG expects it, and returns the image's name.
func (c cluster) loadPostgresImage(t *testing.T) string {
	t.Helper()
	home := postgresHome(t)
	major := filepath.Base(home)
	files := fstest.MapFS{"etc/passwd": {Mode: 0o644, Data: []byte("postgres:x:26:26::/var/lib/postgresql:/bin/sh\n")}}
	add := func(paths ...string) {
		for _, path := range paths {
			files[path[1:]] = copyOf(t, path)
		}
	}
	testutil.Must(t, filepath.WalkDir("/usr/share/postgresql/"+major, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			add(path)
		}
		return err
	}))
	binaries, _ := filepath.Glob(home + "/bin/*")
	for _, path := range binaries {
		files["usr/bin/"+filepath.Base(path)] = linkTo(path)
	}
	for _, module := range []string{"plpgsql", "dict_snowball", "libpqwalreceiver"} {
		binaries = append(binaries, fmt.Sprintf("%s/lib/%s.so", home, module))
	}
	add(binaries...)
	libraries, err := process.Output(exec.CommandContext(t.Context(), "ldd", binaries...))
	testutil.Must(t, err)
	for _, match := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(libraries, -1) {
		if files[match[1][1:]] == nil {
			add(match[1])
		}
	}
	image := "localhost/postgresql:" + major
	c.loadImage(t, image, files)
	return image
}

func (c cluster) loadImage(t *testing.T, name string, files fstest.MapFS) {
	t.Helper()
	archive := filepath.Join(t.TempDir(), "image.tar")
	testutil.Must(t, rig.WriteImage(archive, name, files))
	testutil.Must(t, c.LoadImage(t.Context(), archive))
}

func copyOf(t *testing.T, path string) *fstest.MapFile {
	t.Helper()
	data, err := os.ReadFile(path)
	testutil.Must(t, err)
	return &fstest.MapFile{Mode: 0o755, Data: data}
}

func linkTo(path string) *fstest.MapFile {
	return &fstest.MapFile{Mode: fs.ModeSymlink | 0o777, Data: []byte(path)}
}

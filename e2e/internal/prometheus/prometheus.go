// Package prometheus runs this machine's Prometheus for a test, which therefore needs the build tag e2e.
package prometheus

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// Server is a running Prometheus.
type Server struct {
	*process.Process
	URL string
}

// ForTest starts one with the given configuration, until the test ends. Command is exec.CommandContext, or a
// control plane's Command, which puts it on that one's network.
func ForTest(t testing.TB, command func(ctx context.Context, path string, args ...string) *exec.Cmd, config string) Server {
	t.Helper()
	path := testutil.Installed(t, "prometheus", "prometheus")
	var address string
	testutil.Must(t, process.FreeAddresses(&address))
	dir := t.TempDir()
	file := filepath.Join(dir, "prometheus.yaml")
	testutil.Must(t, os.WriteFile(file, []byte(config), 0o600))
	server, err := process.Start(command(context.WithoutCancel(t.Context()), path,
		"--config.file", file, "--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", address,
	), filepath.Join(dir, "prometheus.log"))
	testutil.Must(t, err)
	t.Cleanup(server.Kill)
	testutil.Must(t, server.AwaitLog(t.Context(), "Server is ready to receive web requests"))
	return Server{server, "http://" + address}
}

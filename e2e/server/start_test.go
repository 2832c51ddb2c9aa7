package server

import (
	"bytes"
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"atmostone.io/atmostone/internal/dev/poll"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestBadInputStopsTheStartAndSaysWhy(t *testing.T) {
	site := takeTurn(t)
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		testutil.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testutil.Must(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	// A working ~/.kube/config must go unused.
	kubeconfig, err := os.ReadFile(site.Kubeconfig)
	testutil.Must(t, err)
	write(".kube/config", string(kubeconfig))
	taken, err := net.Listen("tcp", freeAddress(t))
	testutil.Must(t, err)
	defer taken.Close()
	nobody, err := site.NewIdentity("nobody")
	testutil.Must(t, err)

	url := "--register-url=https://" + freeAddress(t)
	serve := func(args ...string) []string {
		return append([]string{"serve", "--kubeconfig", site.Kubeconfig, "--listen", freeAddress(t), "--metrics-listen", freeAddress(t)}, args...)
	}
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"serve", url}, "name a cluster with --kubeconfig or $KUBECONFIG"},
		{serve("--kubeconfig", filepath.Join(dir, "missing")), "missing: no such file"},
		{serve("--kubeconfig", write("empty", "")), "has no current context"},
		{serve(url, "--kubeconfig", nobody.Kubeconfig), `User "nobody" cannot get`},
		{serve(url, "--config", write("typo.yaml", "mdoe: warn")), "mdoe"},
		{serve(url, "--config", write("value.yaml", "mode: strict")), "enforce"},
		{serve(url, "--config", filepath.Join(dir, "missing.yaml")), "missing.yaml"},
		{serve("--register-url=http://127.0.0.1:9443"), "https://HOST:PORT"},
		{serve("--register-url=https://127.0.0.1:99999"), "from 1 to 65535"},
		{serve("--register-url=https://127.0.0.1:9443/hook"), "chooses its own"},
		{serve(url, "--observe-only"), "no meaning with --register-url"},
		{serve(url, "--listen", taken.Addr().String()), "--listen: listen tcp " + taken.Addr().String()},
		{serve(url, "--metrics-listen", taken.Addr().String()), "--metrics-listen: listen tcp"},
		{serve("--listen=9443"), "[HOST]:PORT"},
		{serve("--namespace=A_B"), `--namespace "A_B"`},
		{serve("--certificates=vault"), "one of self-managed, cert-manager, secret"},
		{serve("--certificates=secret"), "needs --secret"},
		{serve("--observe-only"), "nobody would register a self-managed CA"},
		{serve("--leaf-lifetime=1s"), "at least 10s"},
		{serve("--ca-lifetime=1h"), "at least the leaf's"},
		{serve("--sync-interval=0"), "must be above 0"},
		{serve("--client-name=x"), "needs --client-ca-file"},
		{serve(url, "--client-ca-file", write("ca.txt", "oops")), "ca.txt"},
		{serve("--lisen=:1"), "unknown flag: --lisen"},
		{[]string{"registration", "--ca-file", write("ca.txt", "oops")}, "holds no PEM certificate"},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), poll.Patience)
		cmd := site.Command(ctx, binary(t), c.args...)
		var stderr bytes.Buffer
		cmd.Env, cmd.Stderr = []string{"HOME=" + dir}, &stderr
		err := cmd.Run()
		cancel()
		if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(stderr.String(), c.want) {
			t.Errorf("atmostone %s\nended with %v and said: %swant status 1 and %q", strings.Join(c.args, " "), err, &stderr, c.want)
		}
		wantNoRegistration(t)
	}
}

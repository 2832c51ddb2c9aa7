// Package guard builds atmostone from the checkout and runs it beside a control plane, as a user would.
// It sees the guard only from outside: flags, the API server, metrics and the log.
package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/internal/dev/process"
)

// Options shape a guard. The zero value has the default configuration and an administrator's rights.
type Options struct {
	// Config is the text of the configuration file. With none, --config is left out.
	Config string
	// Kubeconfig is the path of the guard's credentials. The default is the administrator's.
	Kubeconfig string
	// Binary is the path of another build of the server. The default is this checkout's.
	Binary string
	// Args are further flags of `atmostone serve`.
	Args []string
	// Env is further environment, each KEY=VALUE.
	Env []string
	// Output is a path, such as a named pipe's, that gets stdout and stderr in place of Logs.
	Output string
}

// Guard is a running `atmostone serve --register-url`. Its process gives PID; Stop, a clean exit that
// removes the registration; and Kill, which leaves the registration behind as an outage does.
type Guard struct {
	*process.Process
	// Address is the host and port of the HTTPS server.
	Address string
	// MetricsAddress is the host and port of /metrics, /healthz and /readyz.
	MetricsAddress string

	cluster *controlplane.ControlPlane
	dir     string
}

// Attach observes a guard that the caller has started in another way. It has no Address.
func Attach(cluster *controlplane.ControlPlane, running *process.Process, metricsAddress string) *Guard {
	return &Guard{Process: running, MetricsAddress: metricsAddress, cluster: cluster}
}

// Start returns once the guard is ready and the API server really calls it. The context bounds only the start.
// A cluster has one registration, so run one guard at a time.
func Start(ctx context.Context, cluster *controlplane.ControlPlane, o Options) (_ *Guard, err error) {
	path := o.Binary
	if path == "" {
		if path, err = Build(ctx, Server); err != nil {
			return nil, err
		}
	}
	g, args, err := prepare(cluster, "guard-", o.Config)
	if err != nil {
		return nil, err
	}
	kubeconfig := cmp.Or(o.Kubeconfig, cluster.Kubeconfig)
	args = append([]string{"serve", "--register-url=https://" + g.Address, "--kubeconfig=" + kubeconfig}, args...)
	if o.Output != "" {
		path, args = "sh", append([]string{"-c", `exec "$@" >"$0" 2>&1`, o.Output, path}, args...)
	}
	cmd := cluster.Command(context.WithoutCancel(ctx), path, append(args, o.Args...)...)
	cmd.Env = append(cmd.Env, o.Env...)
	return g.start(ctx, cmd)
}

// prepare gives a guard its folder, its addresses and its configuration file, and returns the flags that name them.
func prepare(cluster *controlplane.ControlPlane, folderPrefix, config string) (g *Guard, flags []string, err error) {
	g = &Guard{cluster: cluster}
	if g.dir, err = os.MkdirTemp(cluster.Dir, folderPrefix); err != nil {
		return nil, nil, err
	}
	if err := process.FreeAddresses(&g.Address, &g.MetricsAddress); err != nil {
		return nil, nil, err
	}
	file := filepath.Join(g.dir, "config.yaml")
	flags = []string{"--listen=" + g.Address, "--metrics-listen=" + g.MetricsAddress}
	if config == "" {
		return g, flags, nil
	}
	return g, append(flags, "--config="+file), os.WriteFile(file, []byte(config), 0o600)
}

func (g *Guard) start(ctx context.Context, cmd *exec.Cmd) (_ *Guard, err error) {
	if g.Process, err = process.Start(cmd, filepath.Join(g.dir, "atmostone.log")); err != nil {
		return nil, err
	}
	err = g.Await(ctx, func(ctx context.Context) error {
		if _, err := g.cluster.Get(ctx, "http://"+g.MetricsAddress+"/readyz"); err != nil {
			return err
		}
		return Called(ctx, g.cluster)
	})
	if err != nil {
		g.Kill()
		return nil, err
	}
	return g, nil
}

// URL is where a guard outside the cluster answers reviews.
func (g *Guard) URL(ctx context.Context) (string, error) {
	registered, err := g.cluster.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, install, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return *registered.Webhooks[0].ClientConfig.URL, nil
}

// ForTest starts a guard that stops cleanly when the test ends, unless the test has already ended it.
// A test that fails shows the guard's log.
func ForTest(t testing.TB, cluster *controlplane.ControlPlane, o Options) *Guard {
	t.Helper()
	g, err := Start(t.Context(), cluster, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the guard's log:\n%s", g.Process.Logs())
		}
		if !g.Running() {
			return
		}
		if err := g.Stop(); err != nil {
			t.Error(err)
		}
	})
	return g
}

// RegistrarOnly returns a user who may register the webhooks and send the canary, and read nothing.
func RegistrarOnly(ctx context.Context, cluster *controlplane.ControlPlane) (controlplane.Identity, error) {
	_, err := cluster.Apply(ctx, `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: registrar},
  rules: [{apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], verbs: ["*"]},
    {apiGroups: [""], resources: [configmaps], resourceNames: [atmostone-canary], verbs: [create, patch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: registrar},
  roleRef: {kind: ClusterRole, name: registrar}, subjects: [{kind: User, name: registrar}]}`, "--validate=false")
	if err != nil {
		return controlplane.Identity{}, err
	}
	return cluster.NewIdentity("registrar")
}

// Called returns nil if the API server reaches a guard now, wherever it runs. It sends the canary, a dry run
// that the guard refuses in every mode and does not count.
func Called(ctx context.Context, cluster *controlplane.ControlPlane) error {
	canary := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "canary-",
		Labels:       map[string]string{"atmostone.io/canary": "true"},
	}}
	dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	_, err := cluster.Client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(ctx, canary, dryRun)
	switch {
	case err == nil:
		return errors.New("the canary was admitted")
	case !Refused(err.Error()):
		return fmt.Errorf("sending the canary: %w", err)
	default:
		return nil
	}
}

// Refused reports whether an error message or kubectl's output holds a denial by the guard itself, as
// opposed to any other failure, such as a call that did not reach it.
func Refused(output string) bool {
	return strings.Contains(output, `atmostone.io" denied the request`)
}

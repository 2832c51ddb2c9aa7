// Package controlplane runs a real etcd and kube-apiserver, and optionally a controller manager, for a test.
//
// It listens on loopback only and never reads an ambient kubeconfig. Authorization is Node and RBAC.
package controlplane

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"testing"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
)

// Options shape a control plane. The zero value is etcd and an API server.
type Options struct {
	// Controllers is the controller manager's --controllers, such as {"*"} or {"statefulset", "garbagecollector"}.
	// Each runs under its own service account. With none, no controller manager runs.
	Controllers []string
	// ControllerManagerFlags and APIServerFlags come after the defaults, and so override them.
	ControllerManagerFlags []string
	APIServerFlags         []string
	// AuditPolicy is the text of an audit.k8s.io/v1 Policy. With one, the API server writes to AuditLog.
	AuditPolicy string
	// ServiceAccountAdmission turns on the plugin that mounts tokens into pods. It is off by default,
	// because it refuses every pod until a controller has given the namespace its default account.
	ServiceAccountAdmission bool
	// Network is a network namespace to run in. The default is this machine's loopback.
	Network *Network
}

// Network is a private network namespace.
type Network struct {
	// APIServer is the address in it that the API server listens on.
	APIServer netip.AddrPort
	// Enter is the command that runs its arguments there.
	Enter []string
	// Dial connects from there.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// ControlPlane is a running control plane. Its embedded Identity is the administrator, the user "admin"
// in system:masters.
type ControlPlane struct {
	Identity
	// Client is the administrator's, and is not throttled.
	Client kubernetes.Interface
	// Dir holds the logs and all state. Callers may add to it; Stop removes it.
	Dir string
	// CAFile holds the certificate that signs the API server's and every Identity's.
	CAFile string
	// AuditLog is a file of JSON lines, if Options.AuditPolicy was set.
	AuditLog string

	options       Options
	address       netip.AddrPort
	ca            *authority
	kubectl       string
	apiServerArgs []string
	removeDir     func() error

	mu      sync.Mutex
	servers map[programs.Program]*process.Process
}

// Start returns once the API server is ready and the default namespace exists. The context bounds only the start.
func Start(ctx context.Context, o Options) (*ControlPlane, error) {
	dir, removeDir, err := process.TempDir("atmostone-")
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{Dir: dir, options: o, removeDir: removeDir, servers: map[programs.Program]*process.Process{}}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// ForTest starts a control plane that stops when the test ends.
func ForTest(t testing.TB, o Options) *ControlPlane {
	t.Helper()
	c, err := Start(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Stop(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func (c *ControlPlane) start(ctx context.Context) (err error) {
	if c.kubectl, err = programs.Path(ctx, programs.Kubectl); err != nil {
		return err
	}
	if c.address, err = c.options.apiServerAddress(); err != nil {
		return err
	}
	if c.ca, err = newAuthority(c.Dir); err != nil {
		return err
	}
	c.CAFile = c.ca.certFile
	if c.Identity, err = c.NewIdentity("admin", "system:masters"); err != nil {
		return err
	}
	if c.Client, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	etcd, err := c.startEtcd(ctx)
	if err != nil {
		return err
	}
	if err := c.startAPIServer(ctx, etcd); err != nil {
		return err
	}
	if len(c.options.Controllers) == 0 {
		return nil
	}
	return c.startControllerManager(ctx)
}

func (o Options) apiServerAddress() (netip.AddrPort, error) {
	if o.Network != nil {
		return o.Network.APIServer, nil
	}
	port, err := process.FreePort()
	if err != nil {
		return netip.AddrPort{}, err
	}
	return netip.ParseAddrPort(process.Loopback(port))
}

// As returns a configuration that impersonates a user. The user needs RBAC rights, or the group system:masters.
func (c *ControlPlane) As(user string, groups ...string) *rest.Config {
	config := rest.CopyConfig(c.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	return config
}

// Stop kills every server and removes Dir. It may be called more than once.
func (c *ControlPlane) Stop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, server := range c.servers {
		server.Kill()
	}
	return c.removeDir()
}

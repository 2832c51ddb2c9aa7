package controlplane

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
)

// Serve runs one more program beside the API server, until Stop. Its log is Dir/PROGRAM.log.
// It kills any earlier process of that program.
func (c *ControlPlane) Serve(ctx context.Context, p programs.Program, args ...string) (*process.Process, error) {
	path, err := programs.Path(ctx, p)
	if err != nil {
		return nil, err
	}
	if old := c.Process(p); old != nil {
		old.Kill()
	}
	running, err := process.Start(c.Command(context.WithoutCancel(ctx), path, args...), c.file(string(p)+".log"))
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", p, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.servers[p] = running
	return running, nil
}

// Process returns the process of a server such as programs.APIServer, or nil if none was started.
func (c *ControlPlane) Process(p programs.Program) *process.Process {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.servers[p]
}

func (c *ControlPlane) startEtcd(ctx context.Context) (url string, err error) {
	var client, peer string
	if err := process.FreeAddresses(&client, &peer); err != nil {
		return "", err
	}
	client, peer = "http://"+client, "http://"+peer
	etcd, err := c.Serve(ctx, programs.Etcd,
		"--data-dir="+c.file("etcd"),
		"--listen-client-urls="+client, "--advertise-client-urls="+client,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
		"--unsafe-no-fsync",
	)
	if err != nil {
		return "", err
	}
	return client, etcd.Await(ctx, func(ctx context.Context) error {
		_, err := c.Get(ctx, client+"/health")
		return err
	})
}

func (c *ControlPlane) startAPIServer(ctx context.Context, etcd string) error {
	serving, err := c.ca.issueServer(c.address.Addr())
	if err != nil {
		return err
	}
	if _, err := writeKey(c.tokenKey()); err != nil {
		return err
	}
	args := []string{
		"--etcd-servers=" + etcd,
		"--bind-address=" + c.address.Addr().String(),
		"--advertise-address=" + c.address.Addr().String(),
		fmt.Sprint("--secure-port=", c.address.Port()),
		"--tls-cert-file=" + serving.CertFile, "--tls-private-key-file=" + serving.KeyFile,
		"--client-ca-file=" + c.CAFile,
		"--kubelet-client-certificate=" + c.CertFile, "--kubelet-client-key=" + c.KeyFile,
		"--kubelet-preferred-address-types=InternalIP",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.tokenKey(), "--service-account-signing-key-file=" + c.tokenKey(),
		"--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=NodeRestriction",
		"--service-cluster-ip-range=10.96.0.0/16",
	}
	if c.address.Addr().IsLoopback() {
		args = append(args, "--endpoint-reconciler-type=none") // Endpoints may not hold a loopback address
	}
	if !c.options.ServiceAccountAdmission {
		args = append(args, "--disable-admission-plugins=ServiceAccount")
	}
	if c.options.AuditPolicy != "" {
		policy := c.file("audit-policy.yaml")
		if err := os.WriteFile(policy, []byte(c.options.AuditPolicy), 0o600); err != nil {
			return err
		}
		c.AuditLog = c.file("audit.jsonl")
		args = append(args, "--audit-policy-file="+policy, "--audit-log-path="+c.AuditLog)
	}
	c.apiServerArgs = append(args, c.options.APIServerFlags...)
	return c.RestartAPIServer(ctx)
}

// RestartAPIServer kills the API server if it runs, and returns once a new one is ready at the same address.
func (c *ControlPlane) RestartAPIServer(ctx context.Context) error {
	api, err := c.Serve(ctx, programs.APIServer, c.apiServerArgs...)
	if err != nil {
		return err
	}
	return api.Await(ctx, func(ctx context.Context) error {
		if err := c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
			return err
		}
		// The API server makes its own namespaces in the background.
		_, err := c.Client.CoreV1().Namespaces().Get(ctx, "kube-node-lease", metav1.GetOptions{})
		if err == nil {
			_, err = c.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
		}
		return err
	})
}

func (c *ControlPlane) startControllerManager(ctx context.Context) error {
	identity, err := c.NewIdentity("system:kube-controller-manager")
	if err != nil {
		return err
	}
	manager, err := c.Serve(ctx, programs.ControllerManager, append([]string{
		"--kubeconfig=" + identity.Kubeconfig,
		"--controllers=" + strings.Join(c.options.Controllers, ","),
		"--leader-elect=false",
		"--secure-port=0",
		"--use-service-account-credentials",
		"--service-account-private-key-file=" + c.tokenKey(),
		"--root-ca-file=" + c.CAFile,
		"--flex-volume-plugin-dir=" + c.file("flex-volumes"), // the default is made under /usr
		"--kube-api-qps=200", "--kube-api-burst=400",
	}, c.options.ControllerManagerFlags...)...)
	if err != nil {
		return err
	}
	// Its first act for any controller is to make that controller's account.
	return manager.Await(ctx, func(ctx context.Context) error {
		accounts, err := c.Client.CoreV1().ServiceAccounts(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{Limit: 1})
		if err == nil && len(accounts.Items) == 0 {
			return fmt.Errorf("no service account in %s", metav1.NamespaceSystem)
		}
		return err
	})
}

func (c *ControlPlane) tokenKey() string { return c.file("service-accounts.key") }

func (c *ControlPlane) file(name string) string { return filepath.Join(c.Dir, name) }

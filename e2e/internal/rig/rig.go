// Package rig runs a whole Kubernetes cluster on one Linux machine, with no Docker and no image registry.
//
// The control plane and each node have a network namespace of their own, joined by a bridge. So a node can be
// cut off, and go on running, or be powered off. The namespaces have no names and no route out: several rigs
// can run at once, and each vanishes with its processes. It needs root.
package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// The API server sits on the address of the `kubernetes` Service itself, so pods need no kube-proxy.
const apiServerIP = "10.96.0.1"

// Options shape a rig.
type Options struct {
	// Nodes is how many nodes to start. They are named n1, n2 and so on.
	Nodes int
	// AuditPolicy and ControllerManagerFlags are those of controlplane.Options.
	AuditPolicy            string
	ControllerManagerFlags []string
}

// Rig is a running cluster. Its ControlPlane works from the test as it does on loopback, with package guard too.
type Rig struct {
	*controlplane.ControlPlane
	// Nodes holds n1 first.
	Nodes []*Node
	// Volume is a folder that every node sees at this same path, as a shared disk. Mount it as a hostPath.
	Volume string

	network *namespace
}

// ForTest returns once every node is Ready and has the image Box. The rig stops when the test ends.
// A test that fails shows the cluster's pods, nodes and warnings.
func ForTest(t testing.TB, o Options) *Rig {
	t.Helper()
	testutil.Must(t, checkMachine())
	dir, remove, err := process.TempDir("atmostone-rig-")
	testutil.Must(t, err)
	r := &Rig{Volume: filepath.Join(dir, "volume")}
	t.Cleanup(func() {
		if t.Failed() && r.ControlPlane != nil {
			t.Log(r.describe())
		}
		if err := errors.Join(r.shutDown(), remove()); err != nil {
			t.Error(err)
		}
	})
	// A start takes all the CPU that it can get. Several at once would starve the clusters that are up.
	turn := flock.New(filepath.Join(os.TempDir(), "atmostone-rig.lock"))
	defer turn.Close()
	testutil.Must(t, turn.Lock())
	testutil.Must(t, r.start(t.Context(), dir, o))
	return r
}

func (r *Rig) start(ctx context.Context, dir string, o Options) (err error) {
	box := filepath.Join(dir, "box.tar")
	if err := errors.Join(os.Mkdir(r.Volume, 0o777), WriteImage(box, Box, nil)); err != nil {
		return err
	}
	if r.network, err = newNamespace(networkOnly, filepath.Join(dir, "network.log")); err != nil {
		return err
	}
	err = r.network.run(ctx,
		ip("link set lo up"),
		// Left to itself, a bridge changes its hardware address as nodes come and go.
		ip("link add br0 address %s type bridge", hardwareAddress(0)),
		ip("address add %s/24 dev br0", apiServerIP),
		ip("link set br0 up"),
		[]string{"sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward"},
	)
	if err != nil {
		return err
	}
	if err := r.startControlPlane(ctx, o); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for number := 1; number <= o.Nodes; number++ {
		n := newNode(r, number, dir, box)
		r.Nodes = append(r.Nodes, n)
		group.Go(func() error { return n.PowerOn(ctx) })
	}
	return group.Wait()
}

func (r *Rig) startControlPlane(ctx context.Context, o Options) (err error) {
	r.ControlPlane, err = controlplane.Start(ctx, controlplane.Options{
		Network: &controlplane.Network{
			APIServer: netip.AddrPortFrom(netip.MustParseAddr(apiServerIP), 443),
			Enter:     r.network.enter(),
			Dial:      r.Dial,
		},
		AuditPolicy:             o.AuditPolicy,
		ServiceAccountAdmission: true,
		// Aggregator routing sends a webhook's calls straight to the pods of its Service.
		APIServerFlags: []string{"--enable-aggregator-routing"},
		Controllers:    []string{"*"},
		// Notice a silent node soon, and taint at once however many go silent together.
		ControllerManagerFlags: slices.Concat([]string{
			"--node-monitor-grace-period=20s", "--node-monitor-period=2s",
			"--node-eviction-rate=10", "--unhealthy-zone-threshold=1",
			"--pvclaimbinder-sync-period=2s", // or a claim that just missed its volume waits 15 s
		}, o.ControllerManagerFlags),
	})
	if err != nil {
		return err
	}
	identity, err := r.NewIdentity("system:kube-scheduler")
	if err != nil {
		return err
	}
	_, err = r.Serve(ctx, programs.Scheduler, "--kubeconfig="+identity.Kubeconfig, "--leader-elect=false", "--secure-port=0")
	if err != nil {
		return err
	}
	return r.Process(programs.ControllerManager).Await(ctx, func(ctx context.Context) error {
		_, err := r.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// Dial connects from beside the API server to the IP address of a pod, a node or the control plane.
func (r *Rig) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = r.network.do(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// Listen opens a TCP port for the programs beside the API server.
func (r *Rig) Listen() (listener net.Listener, err error) {
	err = r.network.do(func() (err error) {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
		return err
	})
	return listener, err
}

// ListenDNS opens the socket to which pods send their DNS queries. A test whose pods need names answers there.
func (r *Rig) ListenDNS() (conn net.PacketConn, err error) {
	err = r.network.do(func() (err error) {
		conn, err = net.ListenPacket("udp", apiServerIP+":53")
		return err
	})
	return conn, err
}

// Run runs a program such as Helm as the administrator, and returns stdout and stderr together. An error holds them too.
func (r *Rig) Run(ctx context.Context, p programs.Program, args ...string) (string, error) {
	path, err := programs.Path(ctx, p)
	if err != nil {
		return "", err
	}
	return process.Output(r.Command(ctx, path, args...))
}

// LoadImage imports a docker or OCI archive into every node.
func (r *Rig) LoadImage(ctx context.Context, archive string) error {
	for _, n := range r.Nodes {
		if err := n.LoadImage(ctx, archive); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rig) shutDown() error {
	var errs []error
	for _, n := range r.Nodes {
		errs = append(errs, n.halt())
	}
	if r.ControlPlane != nil {
		errs = append(errs, r.Stop())
	}
	if r.network != nil {
		r.network.first.Kill()
	}
	return errors.Join(errs...)
}

func (r *Rig) describe() string {
	// If kubectl fails, its output says why.
	objects, _ := r.Kubectl(context.Background(), "get", "nodes,pods", "--all-namespaces", "--output=wide", "--request-timeout=20s")
	warnings, _ := r.Kubectl(context.Background(), "events", "--all-namespaces", "--types=Warning", "--request-timeout=20s")
	return fmt.Sprintf("the cluster at the end:\n%s\n%s", objects, warnings)
}

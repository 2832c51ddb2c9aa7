package rig

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/dev/poll"
	"atmostone.io/atmostone/internal/dev/process"
)

// Node is a machine with a real kubelet, containerd and runc. Use each from one goroutine at a time.
type Node struct {
	Name string
	IP   string

	rig    *Rig
	number int
	pods   string // the subnet of its pods
	dir    string // its disk, which survives a power cut
	box    string

	// These are nil while it is off.
	machine *namespace
	kubelet *process.Process
	sweeper *process.Deferred
}

func newNode(r *Rig, number int, dir, box string) *Node {
	name := fmt.Sprint("n", number)
	return &Node{
		Name: name, IP: fmt.Sprint("10.96.0.", 10+number),
		rig: r, number: number, pods: fmt.Sprintf("10.%d.0.0/24", 100+number), dir: filepath.Join(dir, name), box: box,
	}
}

// Cut unplugs the node's network. Its containers go on running, and go on writing to the shared Volume.
func (n *Node) Cut(ctx context.Context) error {
	return n.rig.network.run(ctx, ip("link set %s down", n.Name))
}

// Reconnect undoes Cut.
func (n *Node) Reconnect(ctx context.Context) error {
	return n.rig.network.run(ctx, ip("link set %s up", n.Name))
}

// PowerOff ends every process of the node at once. As in a real power cut, its peers see no connection close.
func (n *Node) PowerOff(ctx context.Context) error {
	if n.machine == nil {
		return errGone
	}
	return errors.Join(n.rig.network.run(ctx, ip("link delete %s", n.Name)), n.halt())
}

// StopKubelet kills the kubelet alone. The machine stays on the network and its containers go on running.
func (n *Node) StopKubelet(ctx context.Context) error {
	if err := n.Run(ctx, "sh", "-c", `kill -s KILL "$(cat `+kubeletPIDFile+`)"`); err != nil {
		return err
	}
	return poll.Until(ctx, "the kubelet of "+n.Name+" to end", func(context.Context) error {
		if n.kubelet.Running() {
			return errors.New("it still runs")
		}
		return nil
	})
}

// Signal sends a signal such as SIGKILL to a container. The ID is the one in the pod's status.
func (n *Node) Signal(ctx context.Context, id, signal string) error {
	return n.Run(ctx, "ctr", "--namespace", "k8s.io", "tasks", "kill", "--signal", signal, strings.TrimPrefix(id, "containerd://"))
}

// LoadImage imports a docker or OCI archive, given its absolute path. Images survive a power cut.
func (n *Node) LoadImage(ctx context.Context, archive string) error {
	return n.Run(ctx, "ctr", "--namespace", "k8s.io", "images", "import", archive)
}

// Run runs one of this machine's programs on the node, as from its console, so also while it is cut off.
func (n *Node) Run(ctx context.Context, argv ...string) error { return n.run(ctx, argv) }

// Serve starts one of this machine's programs on the node. It runs until the power goes.
func (n *Node) Serve(argv ...string) error {
	if n.machine == nil {
		return errGone
	}
	_, err := n.machine.serve(n.file(filepath.Base(argv[0])+".log"), argv...)
	return err
}

// AwaitUnreachable waits until Kubernetes has noticed that the node is silent, and schedules nothing more there.
func (n *Node) AwaitUnreachable(ctx context.Context) error {
	return poll.Until(ctx, n.Name+" to be unreachable", func(ctx context.Context) error {
		node, err := n.get(ctx)
		if err == nil && !tainted(node, corev1.TaintNodeUnreachable) {
			return fmt.Errorf("its taints are %v", node.Spec.Taints)
		}
		return err
	})
}

func (n *Node) get(ctx context.Context) (*corev1.Node, error) {
	return n.rig.Client.CoreV1().Nodes().Get(ctx, n.Name, metav1.GetOptions{})
}

func tainted(node *corev1.Node, key string) bool {
	wanted := &corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.MatchTaint(wanted) })
}

func (n *Node) run(ctx context.Context, commands ...[]string) error {
	if n.machine == nil {
		return errGone
	}
	return n.machine.run(ctx, commands...)
}

// halt kills the node's first process, and with it the kernel kills the rest.
func (n *Node) halt() error {
	if n.machine == nil {
		return nil
	}
	n.machine.first.Kill()
	_, err := process.Output(exec.Command("sh", "-c", sweepCgroups, n.tasks()))
	n.sweeper.Cancel()
	n.machine, n.kubelet, n.sweeper = nil, nil, nil
	return err
}

// sweepCgroups removes the empty control groups of the containers listed in the folder $0, which are all
// that a dead node leaves on this machine. It is shell so that it can also run after the test has died.
const sweepCgroups = `for task in "$0"/*; do
	[ -d "$task" ] || continue
	for group in /sys/fs/cgroup/k8s.io/"${task##*/}" /sys/fs/cgroup/*/k8s.io/"${task##*/}"; do
		[ ! -d "$group" ] || rmdir "$group"
	done
done`

func (n *Node) tasks() string {
	return n.file("run/containerd/io.containerd.runtime.v2.task/k8s.io")
}

func (n *Node) file(name string) string { return filepath.Join(n.dir, name) }

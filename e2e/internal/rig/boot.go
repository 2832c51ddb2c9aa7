package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
)

const kubeletPIDFile = "/run/kubelet.pid"

// tunables are settings of the whole kernel that a kubelet writes as it starts. A node gets private copies.
var tunables = []string{
	"vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops",
	"kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes",
}

// PowerOn boots a node that is off, and returns once it is Ready. Each boot has an ID of its own.
func (n *Node) PowerOn(ctx context.Context) error {
	if n.machine != nil {
		return fmt.Errorf("%s is already on", n.Name)
	}
	for _, step := range []func(context.Context) error{n.prepareDisk, n.isolate, n.plugIn, n.startContainerd, n.StartKubelet} {
		if err := step(ctx); err != nil {
			return fmt.Errorf("powering on %s: %w", n.Name, err)
		}
	}
	return nil
}

func (n *Node) prepareDisk(context.Context) error {
	errs := []error{os.RemoveAll(n.file("run"))}
	for _, dir := range []string{"run", "lib", "log", "cni", "tunables"} {
		errs = append(errs, os.MkdirAll(n.file(dir), 0o755))
	}
	for name, text := range map[string]string{
		"cni/pods.conflist": fmt.Sprintf(cniConfig, n.pods),
		"containerd.toml":   fmt.Sprintf(containerdConfig, Box, cniPlugins(), n.file("cni")),
		"kubelet.yaml":      fmt.Sprintf(kubeletConfig, apiServerIP, n.rig.CAFile),
		"boot_id":           string(uuid.NewUUID()) + "\n",
	} {
		errs = append(errs, os.WriteFile(n.file(name), []byte(text), 0o600))
	}
	for _, tunable := range tunables {
		value, err := os.ReadFile("/proc/sys/" + tunable)
		errs = append(errs, err, os.WriteFile(n.tunable(tunable), value, 0o600))
	}
	return errors.Join(errs...)
}

func (n *Node) tunable(name string) string { return n.file("tunables/" + path.Base(name)) }

func (n *Node) isolate(ctx context.Context) (err error) {
	if n.sweeper, err = process.AtExit("sh", "-c", "sleep 1; "+sweepCgroups, n.tasks()); err != nil {
		return err
	}
	if n.machine, err = newNamespace(wholeMachine, n.file("init.log")); err != nil {
		return err
	}
	mounts := [][]string{
		{"mount", "--types", "proc", "proc", "/proc"},
		{"mount", "--bind", n.file("run"), "/run"},
		{"mount", "--bind", n.file("lib"), "/var/lib"},
		{"mount", "--bind", n.file("log"), "/var/log"},
		{"mount", "--bind", n.file("boot_id"), "/proc/sys/kernel/random/boot_id"},
	}
	for _, tunable := range tunables {
		mounts = append(mounts, []string{"mount", "--bind", n.tunable(tunable), "/proc/sys/" + tunable})
	}
	return n.run(ctx, append(mounts, []string{"mount", "--make-rshared", "/"})...)
}

func (n *Node) plugIn(ctx context.Context) error {
	err := n.rig.network.run(ctx,
		ip("link add %s type veth peer name eth0 address %s netns %d", n.Name, hardwareAddress(n.number), n.machine.first.PID()),
		ip("link set %s master br0 up", n.Name),
		ip("route replace %s via %s", n.pods, n.IP),
	)
	if err != nil {
		return err
	}
	return n.run(ctx,
		ip("link set lo up"),
		ip("address add %s/24 dev eth0", n.IP),
		ip("link set eth0 up"),
		ip("route add default via %s", apiServerIP),
	)
}

func (n *Node) startContainerd(ctx context.Context) error {
	containerd, err := n.machine.serve(n.file("containerd.log"), "containerd", "--config", n.file("containerd.toml"))
	if err != nil {
		return err
	}
	return containerd.Await(ctx, func(ctx context.Context) error { return n.LoadImage(ctx, n.box) })
}

// StartKubelet undoes StopKubelet, and returns once the node is Ready.
func (n *Node) StartKubelet(ctx context.Context) error {
	if n.machine == nil {
		return errGone
	}
	kubelet, err := programs.Path(ctx, programs.Kubelet)
	if err != nil {
		return err
	}
	identity, err := n.rig.NewIdentity("system:node:"+n.Name, "system:nodes")
	if err != nil {
		return err
	}
	started := metav1.NewTime(time.Now().Truncate(time.Second))
	n.kubelet, err = n.machine.serve(n.file("kubelet.log"), "sh", "-c", `echo $$ >`+kubeletPIDFile+`; exec "$@"`, "sh",
		kubelet, "--config", n.file("kubelet.yaml"), "--kubeconfig", identity.Kubeconfig, "--hostname-override", n.Name, "--node-ip", n.IP,
		"--housekeeping-interval=1m") // each kubelet measures the containers of every rig, and no test reads that
	if err != nil {
		return err
	}
	return n.kubelet.Await(ctx, func(ctx context.Context) error {
		node, err := n.get(ctx)
		if err != nil {
			return err
		}
		if tainted(node, corev1.TaintNodeNotReady) || tainted(node, corev1.TaintNodeUnreachable) {
			return fmt.Errorf("its taints are %v", node.Spec.Taints)
		}
		for _, c := range node.Status.Conditions {
			// After a short outage, the Node still shows what the last kubelet said.
			if c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue && !c.LastHeartbeatTime.Before(&started) {
				return nil
			}
		}
		return errors.New("it has not reported Ready")
	})
}

const cniConfig = `{"cniVersion": "0.4.0", "name": "pods", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "subnet": %q, "routes": [{"dst": "0.0.0.0/0"}]}}
]}`

const containerdConfig = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"] # it would write to this machine's /opt
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
disable_apparmor = true
restrict_oom_score_adj = true
cni = { bin_dir = %q, conf_dir = %q }
`

// The kubelet shares this machine's kernel and disk, so it must not manage either.
const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
failCgroupV1: false
makeIPTablesUtilChains: false
resolvConf: ""
clusterDNS: [%s]
oomScoreAdj: 0
volumePluginDir: /var/lib/kubelet/volume-plugins
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%%, imagefs.available: 0%%, nodefs.inodesFree: 0%%}
nodeLeaseDurationSeconds: 16
authentication: {x509: {clientCAFile: %q}}
`

package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

const debianPackages = "containerd runc containernetworking-plugins busybox-static iproute2 iptables util-linux"

// checkMachine names everything that this machine lacks to run a rig.
func checkMachine() error {
	if runtime.GOOS != "linux" {
		return fmt.Errorf("real kubelets need Linux, and this is %s", runtime.GOOS)
	}
	var missing []string
	for _, program := range []string{"containerd", "ctr", "runc", "busybox", "ip", "iptables", "nsenter", "mount"} {
		if _, err := exec.LookPath(program); err != nil {
			missing = append(missing, program)
		}
	}
	if cniPlugins() == "" {
		missing = append(missing, "the CNI plugins")
	}
	var errs []error
	if os.Geteuid() != 0 {
		errs = append(errs, errors.New("real kubelets need root, to make namespaces and run containers"))
	}
	if missing != nil {
		errs = append(errs, fmt.Errorf("real kubelets need %s; on Debian: apt-get install %s", strings.Join(missing, ", "), debianPackages))
	}
	return errors.Join(errs...)
}

// cniPlugins returns the folder that holds the CNI plugins, or "".
func cniPlugins() string {
	for _, dir := range []string{"/usr/lib/cni", "/usr/libexec/cni", "/opt/cni/bin"} {
		if _, err := os.Stat(dir + "/ptp"); err == nil {
			return dir
		}
	}
	return ""
}

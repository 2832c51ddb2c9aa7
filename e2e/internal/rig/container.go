package rig

import (
	"context"
	"strings"
)

// KillContainer ends one container of the node with no warning, as the OOM killer does. The ID is the one
// in the pod's status.
func (n *Node) KillContainer(ctx context.Context, id string) error {
	return n.run(ctx, []string{"ctr", "--namespace", "k8s.io", "tasks", "kill", "--signal", "SIGKILL", strings.TrimPrefix(id, "containerd://")})
}

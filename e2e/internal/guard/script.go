package guard

import (
	"context"
	"path/filepath"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/internal/dev/process"
)

// Script runs shell commands in a folder, and stops at the first failure. kubectl, the plugin and these programs are on its PATH.
func Script(ctx context.Context, cluster *controlplane.ControlPlane, dir, script string, tools ...string) (string, error) {
	plugin, err := Build(ctx, Plugin)
	if err != nil {
		return "", err
	}
	var path string
	for _, tool := range append(tools, plugin) {
		path += filepath.Dir(tool) + ":"
	}
	cmd := cluster.Command(ctx, "sh", "-ec", `PATH="$0$PATH"; `+script, path)
	cmd.Dir = dir
	return process.Output(cmd)
}

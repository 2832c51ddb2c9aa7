package apiserver_test

import (
	"path/filepath"
	"strings"
	"testing"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy"
)

// commands splits a denial's commands into those of the safe way and those of the override.
func commands(denial string) (safeWay, override []string) {
	var step []string
	flush := func() {
		if len(step) > 0 && strings.Contains(step[len(step)-1], "-risk=true") {
			override = append(override, step...)
		} else {
			safeWay = append(safeWay, step...)
		}
		step = nil
	}
	for line := range strings.Lines(denial) {
		if command, ok := strings.CutPrefix(line, "  "); ok {
			step = append(step, strings.TrimSpace(command))
		} else {
			flush()
		}
	}
	flush()
	return safeWay, override
}

func paste(t *testing.T, cluster *controlplane.ControlPlane, command string) (string, error) {
	t.Helper()
	// These two wait for a kubelet, and this cluster has none.
	switch {
	case strings.HasSuffix(command, " --now"):
		command += " --wait=false"
	case strings.Contains(command, " drain "):
		command += " --dry-run=server"
	}
	if strings.HasPrefix(command, "kubectl atmostone purge ") {
		plugin, err := guard.Build(t.Context(), guard.Plugin)
		testutil.Must(t, err)
		command = "PATH=$PATH:'" + filepath.Dir(plugin) + "' " + command + " --yes"
	}
	output, err := cluster.Command(t.Context(), "/bin/sh", "-c", command).CombinedOutput()
	return string(output), err
}

func checkOverride(t *testing.T, cluster *controlplane.ControlPlane, scenes []*cases.Scene) {
	each(t, scenes, func(t *testing.T, s *cases.Scene) {
		denial := play(t, s, cases.Real).Refusal
		_, override := commands(denial)
		if len(override) == 0 {
			// There is no command where no acknowledgement helps, or where the object does not exist yet.
			noOverride := s.Want.Reason == policy.ReasonAckInTemplate || s.Want.Rule == policy.RuleFence || strings.Contains(denial, "out of the manifest")
			if !noOverride && !strings.Contains(denial, "does not apply on a Ready node") && !strings.Contains(denial, "metadata.annotations.") {
				t.Fatalf("no override in:\n%s", denial)
			}
			return
		}
		for _, command := range override {
			if output, err := paste(t, cluster, command); err != nil {
				t.Fatalf("%s: %v\n%s", command, err, output)
			}
		}
		wantDenied(t, play(t, s, cases.Real), false)
	})
}

func checkSafeWay(t *testing.T, cluster *controlplane.ControlPlane, scenes []*cases.Scene) {
	tried := map[string]bool{}
	each(t, scenes, func(t *testing.T, s *cases.Scene) {
		denial := play(t, s, cases.Real).Refusal
		wantText(t, denial, "\nThe safe way")
		safeWay, _ := commands(denial)
		// Many cases share their advice, and kubectl is slow to start.
		advice := string(s.Want.Reason) + strings.ReplaceAll(strings.Join(safeWay, "\n"), s.Name, "")
		if tried[advice] {
			return
		}
		tried[advice] = true
		for _, command := range safeWay {
			fences := strings.Contains(command, "kubectl taint")
			if fences {
				powerOff(t, cluster, s.Name)
			}
			if output, err := paste(t, cluster, command); err != nil {
				t.Fatalf("%s: %v\n%s", command, err, output)
			}
			if fences || strings.Contains(command, "Retain") || strings.Contains(command, " purge ") || strings.Contains(command, policy.ModeLabel) {
				wantDenied(t, play(t, s, cases.DryRun), false)
			}
		}
	})
}

// powerOff does what the control plane shows a minute after a machine stops.
func powerOff(t *testing.T, cluster *controlplane.ControlPlane, node string) {
	kubectl(t, cluster, "-n", "kube-node-lease", "delete", "lease", node, "--ignore-not-found")
	kubectl(t, cluster, "patch", "node", node, "--subresource=status", "-p", `{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`)
}

//go:build e2e

package installed

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/image"
	"atmostone.io/atmostone/internal/dev/manual"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/release"
	"atmostone.io/atmostone/internal/dev/testutil"
)

const (
	lastCommit                  = "3ab280ee061a0b6bb4dde78732f6bfb5d93a7c32"
	lastVersion release.Version = "0.2.0"
)

// Each upgrade and rollback takes the steps of the changelog, and no others.
func TestForAReleaseTheLastOneIsUpgraded(t *testing.T) {
	c, old := startCluster(t, 3), t.TempDir()
	_, err := process.Output(exec.CommandContext(t.Context(), "sh", "-ec", `git -C "$0" archive `+lastCommit+` | tar -xC "$1"`, checkout(t), old))
	testutil.Must(t, err)
	archive := filepath.Join(t.TempDir(), "old.tar")
	testutil.Must(t, image.BuildLocally(t.Context(), image.Options{Root: old, Archive: archive, Version: lastVersion, Progress: io.Discard}))
	testutil.Must(t, c.LoadImage(t.Context(), archive))
	c.startCertManager(t)
	c.create(t, targetSet)

	t.Run("Helm", func(t *testing.T) {
		c.helm(t, "install", "atmostone", release.ChartDir(old), "-n", namespace, "--create-namespace", "--wait", "--set", "config.contact=on-call")
		ca := c.upgradeWith(t, func() { c.sh(t, commands(t, "docs/install.md", "Upgrading")) })
		c.sh(t, "kubectl -n atmostone get configmap atmostone -o yaml | grep 'contact: on-call'")
		s := c.startStream(t)
		c.helm(t, "rollback", "atmostone", "-n", namespace, "--wait")
		c.expectInstall(t, lastVersion, ca)
		s.finish()
		c.helm(t, "uninstall", "atmostone", "-n", namespace)
		c.awaitNoReplicas(t)
	})
	for _, how := range []string{"--server-side=false", "--server-side=true"} {
		t.Run("the plain manifests with "+how, func(t *testing.T) {
			before, after := filepath.Join(old, "deploy", "manifests"), manifestsOf(t, "")
			c.kubectl(t, "apply", how, "--kustomize", before)
			ca := c.upgradeWith(t, func() {
				c.sh(t, commands(t, manual.Changelog, "Upgrading the plain manifests"))
				c.kubectl(t, "apply", how, "--kustomize", after)
				c.wait(t, "rollout", "status", "-n", namespace, "deployment/atmostone")
			})
			s := c.startStream(t)
			c.kubectl(t, "replace", "-f", filepath.Join(before, "registration.yaml"))
			c.kubectl(t, "apply", how, "--kustomize", before)
			c.wait(t, "rollout", "status", "-n", namespace, "deployment/atmostone")
			c.expectInstall(t, lastVersion, ca)
			s.finish(callFailed)
			c.kubectl(t, "delete", "validatingwebhookconfiguration", "atmostone")
			c.wait(t, "delete", "--kustomize", after, "--ignore-not-found")
		})
	}
	t.Run("a new install, by the README and by the rollout", func(t *testing.T) {
		_, install, _ := strings.Cut(commands(t, "README.md", "atmostone"), "\n\n")
		c.sh(t, install)
		c.sh(t, commands(t, "docs/install.md", "Uninstalling"))
		c.awaitNoReplicas(t)
		for _, step := range []string{"2. Audit", "3. Warn", "4. Enforce"} {
			c.sh(t, commands(t, "docs/rollout.md", step))
		}
		c.settle(t)
		c.sh(t, "kubectl atmostone doctor")
		c.restoreFromTheLog(t)
	})
}

// restoreFromTheLog follows the one part of the runbooks that needs the guard's own pods.
func (c *cluster) restoreFromTheLog(t *testing.T) {
	t.Helper()
	c.createDisk(t, "default", "lost")
	c.wait(t, "delete", "pvc", "lost")
	c.sh(t, "kubectl atmostone ack pv/lost --reason 'by mistake'; kubectl delete pv lost")
	expect := "; kubectl get pvc lost -o jsonpath='{.status.phase} {.spec.volumeName}' | grep -x 'Bound lost'"
	c.sh(t, "PV=lost; "+strings.TrimSpace(commands(t, manual.LostDisk, "If the volume is gone too"))+expect)
}

// upgradeWith gives the running install a history, upgrades it under requests, and returns the CA that it has kept.
func (c *cluster) upgradeWith(t *testing.T, upgrade func()) *x509.Certificate {
	t.Helper()
	ca := c.servedCA(t)
	c.expectInstall(t, lastVersion, ca)
	before := c.override(t, "before")
	s := c.startStream(t)
	upgrade()
	c.expectInstall(t, chartVersion(t), ca)
	s.finish()
	t.Log(c.sh(t, "kubectl atmostone doctor"))
	if after := c.override(t, "after"); len(after) <= len(before) || !slices.Equal(after[:len(before)], before) {
		t.Errorf("the history was %v, and is %v", before, after)
	}
	t.Log(c.sh(t, "kubectl atmostone history"))
	return ca
}

type entry struct{ Kind, Time, User, Hazard, Reason string }

// override has one request admitted on an acknowledgement, and returns the history once it holds that.
func (c *cluster) override(t *testing.T, reason string) []entry {
	t.Helper()
	acknowledged := `metadata: {annotations: {ack-at-most-one-risk: "true", atmostone.io/ack-reason: ` + reason + "}, "
	c.apply(t, strings.NewReplacer("\nmetadata: {", "\n"+acknowledged, "\nspec:\n", "\nspec:\n  replicas: 0\n").
		Replace(set{"default", reason, steadyNode, 0}.manifest()))
	c.kubectl(t, "delete", "statefulset", reason)
	var history struct{ Entries []entry }
	testutil.Await(t, "the history to have the override", func(context.Context) error {
		testutil.Must(t, json.Unmarshal([]byte(c.sh(t, "kubectl atmostone history -o json")), &history))
		return testutil.Unless(slices.ContainsFunc(history.Entries, func(e entry) bool { return e.Reason == reason }), "it has %v", history)
	})
	return history.Entries
}

func commands(t *testing.T, page manual.Page, heading string) string {
	t.Helper()
	block, err := page.Block("sh", heading)
	testutil.Must(t, err)
	return strings.ReplaceAll(block, "registry.example.com/atmostone", image.Repository)
}

func (c *cluster) sh(t *testing.T, script string) string {
	t.Helper()
	helm, err := programs.Path(t.Context(), programs.Helm)
	testutil.Must(t, err)
	out, err := guard.Script(t.Context(), c.ControlPlane, checkout(t), script, helm)
	testutil.Must(t, err)
	return out
}

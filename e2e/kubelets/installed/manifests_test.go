//go:build e2e

package installed

import (
	"os"
	"path/filepath"
	"testing"

	"atmostone.io/atmostone/internal/dev/image"
	"atmostone.io/atmostone/internal/dev/release"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func plainManifests(t *testing.T, c *cluster) {
	old, next := manifestsOf(t, ""), manifestsOf(t, "images: [{name: "+image.Repository+", newTag: "+string(nextVersion)+"}]\n")
	c.kubectl(t, "apply", "--server-side", "--kustomize", old)
	ca := c.servedCA(t)
	s := c.startStream(t)
	apply := func(version release.Version, args ...string) {
		t.Helper()
		c.kubectl(t, append([]string{"apply", "--kustomize"}, args...)...)
		c.wait(t, "rollout", "status", "-n", namespace, "deployment/atmostone")
		c.expectInstall(t, version, ca)
	}
	apply(nextVersion, next, "--server-side")
	apply(chartVersion(t), old, "--server-side")
	apply(nextVersion, next)
	s.finish()

	renewals(t, c)
	c.kubectl(t, "delete", "validatingwebhookconfiguration", "atmostone")
	c.wait(t, "delete", "--kustomize", next, "--ignore-not-found")
}

// manifestsOf returns a kustomization of the plain manifests, with further fields.
func manifestsOf(t *testing.T, fields string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	testutil.Must(t, os.CopyFS(filepath.Join(dir, "manifests"), os.DirFS(filepath.Join(checkout(t), "deploy", "manifests"))))
	testutil.Must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte("resources: [manifests]\n"+fields), 0o600))
	return dir
}

//go:build e2e

package installed

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"atmostone.io/atmostone/internal/dev/image"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func plainManifests(t *testing.T, c *cluster) {
	useNext := "images: [{name: " + image.Repository + ", newTag: " + string(nextVersion) + "}]\n"
	old, next := manifestsOf(t, ""), manifestsOf(t, useNext)
	withAnotherWebhook := manifestsOf(t, useNext+anotherWebhook)

	c.kubectl(t, "apply", "--server-side", "--kustomize", old)
	ca := c.servedCA(t)
	s := c.startStream(t)
	upgrade := func() {
		t.Helper()
		c.kubectl(t, "apply", "--server-side", "--kustomize", next)
		c.wait(t, "rollout", "status", "-n", namespace, "deployment/atmostone")
		c.expectInstall(t, nextVersion, ca)
	}
	upgrade()

	t.Log("a server-side apply cannot drop a webhook, since the injector owns its caBundle")
	c.kubectl(t, "apply", "--server-side", "--kustomize", withAnotherWebhook)
	testutil.Await(t, "the injector to fill in the new webhook", func(context.Context) error {
		bundle := c.kubectl(t, "get", "validatingwebhookconfiguration", "atmostone",
			`--output=jsonpath={.webhooks[?(@.name=="another.atmostone.io")].clientConfig.caBundle}`)
		return testutil.Unless(bundle != "", "it has no caBundle")
	})
	if out, err := c.Kubectl(t.Context(), "apply", "--server-side", "--dry-run=server", "--kustomize", old); err == nil || !strings.Contains(out, "Required value") {
		t.Errorf("want a server-side rollback to leave an invalid webhook, got %v:\n%s", err, out)
	}

	t.Log("so a rollback is client-side, and the first apply records what the second removes")
	c.kubectl(t, "apply", "--kustomize", withAnotherWebhook)
	c.kubectl(t, "apply", "--kustomize", old)
	c.wait(t, "rollout", "status", "-n", namespace, "deployment/atmostone")
	c.expectInstall(t, chartVersion(t), ca)

	upgrade()
	// A webhook that an upgrade adds has no caBundle until the injector has seen it.
	s.finish(callFailed)

	renewals(t, c)
	c.kubectl(t, "delete", "validatingwebhookconfiguration", "atmostone")
	c.wait(t, "delete", "--kustomize", next, "--ignore-not-found")
}

// anotherWebhook stands for one that a version adds. It has no rules.
const anotherWebhook = `
patches:
  - target: {kind: ValidatingWebhookConfiguration}
    patch: |
      - {op: copy, from: /webhooks/0, path: /webhooks/1}
      - {op: add, path: /webhooks/1/name, value: another.atmostone.io}
      - {op: add, path: /webhooks/1/rules, value: []}
`

// manifestsOf returns a kustomization of the plain manifests, with further fields.
func manifestsOf(t *testing.T, fields string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	testutil.Must(t, os.CopyFS(filepath.Join(dir, "manifests"), os.DirFS(filepath.Join(checkout(t), "deploy", "manifests"))))
	testutil.Must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte("resources: [manifests]\n"+fields), 0o600))
	return dir
}

//go:build e2e

package installed

import (
	"context"
	"crypto/x509"
	"path/filepath"
	"testing"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/release"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// Each subtest makes an install of its own on one cluster, and removes it.
func TestUpgradesAndCertManager(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.startCertManager(t)
	c.create(t, targetSet, exemptSet)

	for _, scenario := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"Helm 3", func(t *testing.T) { helmUpgrades(t, c, programs.Helm3) }},
		{"Helm 4", func(t *testing.T) { helmUpgrades(t, c, programs.Helm) }},
		{"the chart with cert-manager", func(t *testing.T) { chartWithCertManager(t, c) }},
		{"the plain manifests", func(t *testing.T) { plainManifests(t, c) }},
	} {
		if !t.Run(scenario.name, scenario.run) {
			t.Fatalf("the replicas' logs:\n%s", c.logs())
		}
	}
}

// exemptSet shows whether the user's own values are in force.
var exemptSet = set{"exempt", "db", steadyNode, 1}

const ownValues = "--set=config.exemptNamespaces={kube-system,exempt}"

func helmUpgrades(t *testing.T, c *cluster, program programs.Program) {
	helm := func(args ...string) {
		t.Helper()
		t.Log("helm", args)
		_, err := c.Run(t.Context(), program, append(args, "--namespace", namespace)...)
		testutil.Must(t, err)
	}
	// As in a release, the chart's version names the image.
	dir := t.TempDir()
	helm("package", c.chart, "--destination", dir, "--version", string(nextVersion), "--app-version", string(nextVersion))
	next, old := filepath.Join(dir, "atmostone-"+string(nextVersion)+".tgz"), chartVersion(t)

	helm("install", "atmostone", c.chart, "--create-namespace", "--wait", ownValues)
	ca := c.servedCA(t)
	expect := func(version release.Version) {
		t.Helper()
		c.expectInstall(t, version, ca)
		testutil.Must(t, c.answers(t.Context(), exemptSet.member(), admitted))
	}
	s := c.startStream(t)
	helm("upgrade", "atmostone", next, "--wait", "--reuse-values")
	expect(nextVersion)
	helm("rollback", "atmostone", "--wait")
	expect(old)
	helm("upgrade", "atmostone", next, "--wait", ownValues)
	expect(nextVersion)
	s.finish()

	if program == programs.Helm3 {
		// It replaces the webhooks and the Secret with the chart's empty ones, as docs/install.md warns.
		s, before := c.startStream(t), c.registrationGeneration(t)
		helm("upgrade", "atmostone", next, "--wait", "--reuse-values", "--force")
		s.finish(admitted)
		if c.registrationGeneration(t) == before {
			t.Error("--force left the webhooks alone, so the warning is out of date")
		}
		testutil.Await(t, "the Secret to heal", func(ctx context.Context) error { return c.serve(ctx, c.settle(t), selfManagedSecret) })
		expect(nextVersion)
	}
	helm("uninstall", "atmostone")
	c.awaitNoReplicas(t)
}

func (c *cluster) registrationGeneration(t *testing.T) string {
	t.Helper()
	return c.kubectl(t, "get", "validatingwebhookconfiguration", "atmostone", "--output=jsonpath={.metadata.generation}")
}

// servedCA returns the CA under which both replicas serve.
func (c *cluster) servedCA(t *testing.T) (ca *x509.Certificate) {
	t.Helper()
	for _, r := range c.settle(t) {
		_, its, err := c.handshake(t.Context(), r)
		testutil.Must(t, err)
		if ca != nil && !ca.Equal(its) {
			t.Fatal("the replicas serve under different CAs")
		}
		ca = its
	}
	return ca
}

// expectInstall waits until only this version runs, with the webhooks that it wants and under this CA.
func (c *cluster) expectInstall(t *testing.T, version release.Version, ca *x509.Certificate) {
	t.Helper()
	replicas := c.settle(t)
	c.awaitMetric(t, replicas, "atmostone_build_info", guard.Labels{"version": version.Tag()}, 1)
	c.awaitMetric(t, replicas, "atmostone_registration_drift", nil, 0)
	if !c.servedCA(t).Equal(ca) {
		t.Error("the CA has changed")
	}
	// Unlike the stream, this meets a webhook that fails open.
	if out, err := c.Kubectl(t.Context(), "taint", "node", steadyNode, outOfService, "--dry-run=server"); classify(err) != refused {
		t.Errorf("tainting a node with members was %s: %s", classify(err), out)
	}
}

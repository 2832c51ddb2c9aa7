//go:build e2e

package installed

import (
	"context"
	"os"
	"strings"
	"testing"

	"atmostone.io/atmostone/internal/dev/testutil"
)

func offSwitch(t *testing.T, c *cluster) {
	awaitAnswer := func(want answer) {
		t.Helper()
		testutil.Await(t, "a force delete to be "+string(want), func(ctx context.Context) error { return c.answers(ctx, target, want) })
	}
	c.scale(t, 0)
	awaitAnswer(callFailed)
	c.kubectl(t, "delete", "validatingwebhookconfiguration", "atmostone")
	awaitAnswer(admitted)

	// A replica is ready only after it has been through its registration once.
	replicas := c.scale(t, 2)
	c.awaitMetric(t, replicas, "atmostone_registration_present", nil, 0)
	c.awaitMetric(t, replicas, "atmostone_canary_success", nil, 0)
	testutil.Must(t, c.answers(t.Context(), target, admitted))
	out, _ := c.Kubectl(t.Context(), "auth", "can-i", "create", "validatingwebhookconfiguration/atmostone",
		"--all-namespaces", "--as", "system:serviceaccount:atmostone:atmostone")
	if strings.TrimSpace(out) != "no" {
		t.Errorf("may the guard create its registration? %s", out)
	}

	c.reapply(t, "--set", "registration.enabled=false")
	if got := c.kubectl(t, "get", "validatingwebhookconfigurations", "--output=name"); got != "" {
		t.Errorf("an upgrade with registration.enabled=false brought back %s", got)
	}

	c.reapply(t, "--set", "registration.enabled=true")
	awaitAnswer(refused)
	c.awaitMetric(t, replicas, "atmostone_canary_success", nil, 1)
	c.requireUndisturbed(t, replicas...)
}

func uninstall(t *testing.T, c *cluster) {
	trashed, waiting := c.createDisk(t, "default", "trashed"), c.createDisk(t, "default", "waiting")
	c.wait(t, "delete", "persistentvolumeclaim", "trashed")
	c.scale(t, 0)
	c.kubectl(t, "delete", "persistentvolumeclaim", "waiting", "--wait=false")
	c.kubectl(t, "patch", "persistentvolume", "waiting", "--patch={\"spec\":{\"persistentVolumeReclaimPolicy\":\"Retain\"}}")

	c.helm(t, "uninstall", "atmostone", "-n", namespace, "--wait")
	// A replica on its way out could still bring something back.
	c.awaitNoReplicas(t)
	left := c.kubectl(t, "get", "--all-namespaces", "--output=name",
		"validatingwebhookconfigurations,validatingadmissionpolicies,validatingadmissionpolicybindings,clusterroles,clusterrolebindings,roles,rolebindings,"+
			"serviceaccounts,services,deployments,poddisruptionbudgets,configmaps,secrets")
	for object := range strings.Lines(left) {
		if strings.Contains(object, "atmostone") {
			t.Errorf("left behind: %s", object)
		}
	}
	c.wait(t, "wait", "persistentvolume/trashed", "persistentvolume/waiting", "--for=jsonpath={.status.phase}=Released")
	for _, folder := range []string{trashed, waiting} {
		if _, err := os.Stat(folder); err != nil {
			t.Errorf("a disk was destroyed: %v", err)
		}
	}
	if found := c.kubectl(t, "get", "persistentvolumes", "-l", "atmostone.io/trash", "--output=name"); !strings.Contains(found, "/trashed") {
		t.Errorf("the label finds %q", found)
	}
	c.kubectl(t, "delete", "pod", target.Name, "--force")
	c.wait(t, "delete", "namespace", namespace)
}

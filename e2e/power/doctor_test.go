//go:build e2e

package power

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"testing"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestDoctorShowsWhatPowerSays(t *testing.T) {
	server := scrape(t, "")
	nodes := []string{"n1", "n2"}
	cluster := withNodes(t, nodes...)
	for _, node := range nodes {
		_, err := cluster.Kubectl(t.Context(), "patch", "pod", node+"-0", "--subresource=status", "-p", `{"status":{"phase":"Running"}}`)
		testutil.Must(t, err)
	}
	// Its kubelet reports, so n2 is running.
	_, err := cluster.Kubectl(t.Context(), "patch", "node", "n2", "--subresource=status", "-p", `{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`)
	testutil.Must(t, err)
	config := fmt.Sprintf("witness: false\npower: {prometheus: {url: %q, selector: %q}}", server.URL, byName)
	guard.ForTest(t, cluster, guard.Options{Config: config})
	file := write(t, filepath.Join(t.TempDir(), "config.yaml"), config)
	plugin, err := guard.Build(t.Context(), guard.Plugin)
	testutil.Must(t, err)

	for _, step := range []struct{ page, want string }{
		{"", "warning +atmostone can see no node: power has no series for n1, n2; the check of the kubelet's port is off"},
		{`chassis{node="n1"} 1`, "warning +power is on for n1, and has no series for n2;"},
		{"chassis{node=\"n1\"} 1\nchassis{node=\"n2\"} 0", "warning +power is on for n1, and is off for n2;"},
		{"chassis{node=\"n1\"} 0\nchassis{node=\"n2\"} 1", "ok +power is on for n2, and is off for n1;"},
	} {
		server.export(step.page)
		testutil.Await(t, step.want, func(ctx context.Context) error {
			out, err := process.Output(cluster.Command(ctx, plugin, "doctor", "--config", file))
			if err == nil && !regexp.MustCompile("(?m)^machines +"+step.want).MatchString(out) {
				return fmt.Errorf("doctor said:\n%s", out)
			}
			return err
		})
	}
}

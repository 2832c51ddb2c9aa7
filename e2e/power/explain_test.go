//go:build e2e

package power

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestExplainOnANodeThatIsMarkedAsOff(t *testing.T) {
	server := scrape(t, "chassis{node=\"lit\"} 1\nchassis{node=\"dark\"} 0")
	nodes := []string{"lit", "dark"}
	cluster := withNodes(t, nodes...)
	for _, node := range nodes {
		_, err := cluster.Kubectl(t.Context(), "taint", "node", node, "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute")
		testutil.Must(t, err)
	}
	guard.ForTest(t, cluster, guard.Options{Config: fmt.Sprintf("power: {prometheus: {url: %q, selector: %q}}", server.URL, byName)})
	plugin, err := guard.Build(t.Context(), guard.Plugin)
	testutil.Must(t, err)

	for node, want := range map[string]string{
		"lit":  `(?s)Its power was on at .*\npower +on .*\ndelete node lit +admits, and warns .*\n(1\. )?Power off lit now`,
		"dark": `(?s)\npower +reads as off .*\ndelete node dark +admits +admits\n`,
	} {
		testutil.Await(t, "explain to show the power of "+node, func(ctx context.Context) error {
			out, _ := process.Output(cluster.Command(ctx, plugin, "explain", "node/"+node))
			return testutil.Unless(regexp.MustCompile(want).MatchString(out), "it said:\n%s", out)
		})
		out, err := cluster.Kubectl(t.Context(), "delete", "node", node)
		if err != nil || strings.Contains(out, "Warning: atmostone: ") != (node == "lit") {
			t.Errorf("the real delete of %s: %s, %v", node, out, err)
		}
	}
}

//go:build e2e

package installed

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"atmostone.io/atmostone/e2e/internal/rig"
	"atmostone.io/atmostone/internal/dev/image"
	"atmostone.io/atmostone/internal/dev/poll"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/release"
	"atmostone.io/atmostone/internal/dev/testutil"
)

const (
	// namespace holds the guard.
	namespace = "atmostone"
	// steadyNode comes to no harm. It is cordoned, so it runs only the pods that name it.
	steadyNode = "n1"
	// nextVersion is that of a second image, to upgrade to.
	nextVersion release.Version = "99.0.0"
)

type cluster struct {
	*rig.Rig
	chart string
}

func checkout(t *testing.T) string {
	t.Helper()
	root, err := programs.Root()
	testutil.Must(t, err)
	return root
}

func chartVersion(t *testing.T) release.Version {
	t.Helper()
	version, err := release.OfChart(checkout(t))
	testutil.Must(t, err)
	return version
}

// startCluster gives each node two images of the checkout: one with the chart's version, and one with nextVersion.
func startCluster(t *testing.T, nodes int) *cluster {
	t.Helper()
	archives, err := images()
	testutil.Must(t, err)

	// In a real cluster a stopping pod gets traffic for a while, until kube-proxy catches up. Without
	// that lag, a replica could exit the moment it is told to and lose no request.
	lag := []string{"--endpoint-updates-batch-period=2s", "--endpointslice-updates-batch-period=2s"}
	r := rig.ForTest(t, rig.Options{Nodes: nodes, ControllerManagerFlags: lag})
	c := &cluster{Rig: r, chart: release.ChartDir(checkout(t))}
	for _, archive := range archives {
		testutil.Must(t, c.LoadImage(t.Context(), archive))
	}
	c.kubectl(t, "cordon", steadyNode)
	return c
}

// images builds both archives, once for all tests. The first time, this takes minutes.
var images = sync.OnceValues(func() (archives []string, err error) {
	root, err := programs.Root()
	if err != nil {
		return nil, err
	}
	current, err := release.OfChart(root)
	if err != nil {
		return nil, err
	}
	dir, _, err := process.TempDir("atmostone-images-")
	if err != nil {
		return nil, err
	}
	// Every archive has its chart's tag too, so the one that should keep that tag is loaded last.
	for _, version := range []release.Version{nextVersion, current} {
		var progress strings.Builder
		o := image.Options{Root: root, Archive: filepath.Join(dir, string(version)+".tar"), Version: version, Progress: &progress}
		if err := image.BuildLocally(context.Background(), o); err != nil {
			return nil, fmt.Errorf("%w\n%s", err, &progress)
		}
		archives = append(archives, o.Archive)
	}
	return archives, nil
})

func (c *cluster) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := c.Kubectl(t.Context(), args...)
	testutil.Must(t, err)
	return out
}

// wait runs a kubectl command that waits, for as long as a poll would.
func (c *cluster) wait(t *testing.T, args ...string) {
	t.Helper()
	c.kubectl(t, append(args, "--timeout", poll.Patience.String())...)
}

func (c *cluster) helm(t *testing.T, args ...string) {
	t.Helper()
	_, err := c.Run(t.Context(), programs.Helm, args...)
	testutil.Must(t, err)
}

// upgrade sets these values, and every other to its default. It returns once the old replicas have stopped.
func (c *cluster) upgrade(t *testing.T, values ...string) []replica {
	t.Helper()
	c.helm(t, "upgrade", "atmostone", c.chart, "-n", namespace, "--wait", "--reset-values", "--set", strings.Join(values, ","))
	return c.settle(t)
}

// reapply keeps the release's values and does not wait. It brings back whatever has been deleted.
func (c *cluster) reapply(t *testing.T, flags ...string) {
	t.Helper()
	c.helm(t, append([]string{"upgrade", "atmostone", c.chart, "-n", namespace, "--reuse-values"}, flags...)...)
}

func (c *cluster) node(name string) *rig.Node {
	return c.Nodes[slices.IndexFunc(c.Nodes, func(n *rig.Node) bool { return n.Name == name })]
}

const outOfService = "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"

// fence takes the safe way out for a node that is off.
func (c *cluster) fence(t *testing.T, node *rig.Node) {
	t.Helper()
	testutil.Must(t, node.AwaitUnreachable(t.Context()))
	c.kubectl(t, "taint", "node", node.Name, outOfService)
}

func (c *cluster) unfence(t *testing.T, node *rig.Node) {
	t.Helper()
	c.kubectl(t, "taint", "node", node.Name, outOfService+"-")
	bootID := func() string {
		return c.kubectl(t, "get", "node", node.Name, "--output=jsonpath={.status.nodeInfo.bootID}")
	}
	before := bootID()
	testutil.Must(t, node.PowerOn(t.Context()))
	if bootID() == before {
		t.Errorf("%s has booted again, and still has the boot ID %s", node.Name, before)
	}
}

func (c *cluster) logs() string {
	// If kubectl fails, its output says why.
	out, _ := c.Kubectl(context.Background(), "logs", "-n", namespace, "-l", replicaSelector, "--prefix", "--tail=-1", "--ignore-errors")
	return strings.Join(slices.DeleteFunc(strings.Split(out, "\n"), func(line string) bool {
		return strings.Contains(line, `"msg":"decision"`) // the stream's, by the thousand
	}), "\n")
}

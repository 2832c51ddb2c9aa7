// Command demo plays the guard's story with real kubectl, on a real etcd, API server and controller manager.
// It checks the result of each step, and leaves nothing behind.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
)

func main() {
	keep := flag.Bool("keep", false, "stay up after the story, until Ctrl-C, and print the KUBECONFIG")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "demo: unexpected argument %q\n", flag.Arg(0))
		os.Exit(2)
	}
	process.Main("demo", func(ctx context.Context) error { return run(ctx, newScreen(os.Stdout), *keep) })
}

func run(ctx context.Context, out screen, keep bool) (err error) {
	out.note("Starting etcd, an API server and a controller manager on 127.0.0.1.")
	cluster, err := controlplane.Start(ctx, controlplane.Options{
		Controllers:            []string{"*"},
		ControllerManagerFlags: []string{"--node-monitor-period=1s", "--node-monitor-grace-period=" + silence.String()},
	})
	if err != nil {
		return err
	}
	defer func() {
		if stopErr := cluster.Stop(); stopErr != nil {
			err = errors.Join(err, stopErr)
			return
		}
		out.note("\nStopped everything and removed %s.", cluster.Dir)
	}()

	out.note("Building the kubectl plugin and the guard.")
	plugin, err := guard.Build(ctx, guard.Plugin)
	if err != nil {
		return err
	}
	g, err := guard.Start(ctx, cluster, guard.Options{})
	if err != nil {
		return err
	}
	defer g.Kill()

	out.note("Adding two nodes. They have no machines: this program speaks for their kubelets.")
	nodes, err := startNodes(ctx, cluster, "n1", "n2")
	if err != nil {
		return err
	}
	defer nodes.stop()

	if err := (story{screen: out, cluster: cluster, guard: g, nodes: nodes, plugin: plugin}).play(ctx); err != nil || !keep {
		return err
	}
	return stayUp(ctx, out, cluster, g, plugin)
}

func stayUp(ctx context.Context, out screen, cluster *controlplane.ControlPlane, g *guard.Guard, plugin string) error {
	kubectl, err := programs.Path(ctx, programs.Kubectl)
	if err != nil {
		return err
	}
	out.heading(ctx, "Your turn. pg-1 is still stranded on n1. In another terminal:")
	out.plain(`export PATH="%s:%s:$PATH"`, filepath.Dir(plugin), filepath.Dir(kubectl))
	out.plain("export KUBECONFIG=%s", cluster.Kubeconfig)
	out.plain("kubectl atmostone explain pod/pg-1 -n db")
	out.plain("kubectl atmostone release node/n1")
	out.plain("curl -s http://%s/metrics | grep ^atmostone", g.MetricsAddress)
	out.note("\nCtrl-C here cleans up.")
	<-ctx.Done()
	return nil
}

// Package plugin_test runs the scripts in testdata against the real plugin, API server and guard.
//
// Run `go test ./e2e/plugin -update` to refresh the expected output, and read the diff.
package plugin_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

type commands = map[string]func(ts *testscript.TestScript, negated bool, args []string)

func TestMain(m *testing.M) {
	// A script that waits for a cluster counts as running, so only the pools may set the pace.
	controlplane.RunAtLeast(100)
	m.Run()
}

// TestOffline has no kubeconfig, and no cluster to find.
func TestOffline(t *testing.T) {
	bin := buildPlugin(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/offline", UpdateScripts: *update, RequireExplicitExec: true,
		Cmds: commands{"atmostone": runPlugin, "resave": resave, "inflate": inflate, "within": within, "remote": remote},
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
			env.Setenv("KUBECONFIG", filepath.Join(env.WorkDir, "no-such-kubeconfig"))
			return nil
		},
	})
}

// TestCluster runs no controllers, so nothing moves unless a script moves it.
func TestCluster(t *testing.T) { runScripts(t, "testdata/cluster", 3) }

// TestControllers is for the steps that only the real controllers can carry out.
func TestControllers(t *testing.T) {
	runScripts(t, "testdata/controllers", 1, "statefulset", "persistentvolume-binder", "pvc-protection", "garbagecollector", "namespace")
}

// runScripts has the scripts take turns on some clusters, since nodes and the guard are cluster-wide. Each leaves its cluster empty.
func runScripts(t *testing.T, dir string, clusters int, controllers ...string) {
	t.Parallel()
	bin := buildPlugin(t)
	pool := controlplane.NewPool(clusters, func() (*controlplane.ControlPlane, error) {
		cluster, err := controlplane.Start(t.Context(), controlplane.Options{
			Controllers: controllers, ControllerManagerFlags: []string{"--pvclaimbinder-sync-period=500ms"},
		})
		if err == nil {
			t.Cleanup(func() { testutil.Must(t, cluster.Stop()) })
		}
		return cluster, err
	})
	testscript.Run(t, testscript.Params{
		Dir: dir, UpdateScripts: *update, RequireExplicitExec: true,
		Cmds: commands{
			"atmostone": runPlugin,
			"start":     inScene((*scene).start), "await": inScene((*scene).await), "type": inScene((*scene).typeLine),
			"interrupt": inScene((*scene).interrupt), "finish": inScene((*scene).finish),
			"guard": inScene((*scene).guard), "eventually": eventually,
			"node": inScene((*scene).node), "pod": inScene((*scene).pod), "claim": inScene((*scene).claim),
			"set": inScene((*scene).set), "accounts": inScene((*scene).accounts), "crd": inScene((*scene).crd),
			"paste": paste, "developer": inScene((*scene).developer), "predictions": inScene((*scene).predictions),
			"backdate": inScene((*scene).backdate), "meddle": inScene((*scene).meddle),
			"volume": inScene((*scene).volume), "bound": inScene((*scene).bound), "trashed": inScene((*scene).trashed),
			"snapshot": inScene((*scene).snapshot), "unchanged": inScene((*scene).unchanged),
		},
		Setup: func(env *testscript.Env) error {
			cluster, err := pool.Take()
			if err != nil {
				return err
			}
			s := newScene(t.Context(), cluster)
			env.Values[sceneKey{}] = s
			env.Defer(func() {
				defer pool.Return(cluster)
				if err := s.clear(len(controllers) > 0); err != nil {
					t.Error(err)
				}
			})
			for _, variable := range cluster.Env() {
				if name, value, _ := strings.Cut(variable, "="); name == "PATH" {
					env.Setenv(name, bin+string(filepath.ListSeparator)+value)
				} else if strings.HasPrefix(name, "KUBE") {
					env.Setenv(name, value)
				}
			}
			env.Setenv("BIN", bin)
			return s.namespace("db")
		},
	})
}

func buildPlugin(t *testing.T) (dir string) {
	t.Helper()
	path, err := guard.Build(context.Background(), guard.Plugin)
	testutil.Must(t, err)
	return filepath.Dir(path)
}

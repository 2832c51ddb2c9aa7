package plugin_test

import (
	"fmt"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/chart"
)

// install names the guard's namespace, and nearly every object in it.
const install = "atmostone"

// guard is one of:
//
//	guard apply [VALUES]     the chart's objects, with no replica running
//	guard install [VALUES]   the same, and a replica, which has only the chart's rights
//	guard outside [CONFIG]   a guard outside the cluster, which never fixes its registration
//	guard norights [CONFIG]  the same, and every read of it is refused
//	guard kill               an outage
//	guard restart            a replica again, with the chart's objects left as they are
//	guard audit              prints the audit trail
//	guard log                prints the whole log
func (s *scene) guard(ts *testscript.TestScript, args []string) {
	var file string
	if len(args) > 1 {
		file = ts.ReadFile(args[1])
	}
	switch args[0] {
	case "apply":
		s.applyChart(ts, file)
	case "install":
		s.applyChart(ts, file)
		s.startReplica(ts)
	case "outside", "norights":
		options := guard.Options{Config: file, Args: []string{"--sync-interval=1h"}}
		if args[0] == "norights" {
			registrar, err := guard.RegistrarOnly(s.ctx, s.cluster)
			ts.Check(err)
			options.Kubeconfig = registrar.Kubeconfig
		}
		g, err := guard.Start(s.ctx, s.cluster, options)
		ts.Check(err)
		s.server = g
	case "kill":
		s.server.Kill()
	case "restart":
		s.startReplica(ts)
	case "log":
		fmt.Fprint(ts.Stdout(), s.server.Logs())
	case "audit":
		lines, err := guard.Decisions[struct {
			Rule, Outcome, User string
			DryRun              bool
			Object              struct{ Name string }
			Acknowledgement     struct{ Reason string }
		}](s.server.Logs())
		ts.Check(err)
		for _, l := range lines {
			if !l.DryRun {
				fmt.Fprintf(ts.Stdout(), "%s %s %s by %s: %q\n", l.Rule, l.Outcome, l.Object.Name, l.User, l.Acknowledgement.Reason)
			}
		}
	default:
		ts.Fatalf("unknown action %q", args[0])
	}
}

// renders holds the rendered chart for each text of values.
var renders sync.Map

func (s *scene) applyChart(ts *testscript.TestScript, values string) {
	rendered, ok := renders.Load(values)
	if !ok {
		var err error
		rendered, err = chart.Render(s.ctx, install, values)
		ts.Check(err)
		renders.Store(values, rendered)
	}
	ts.Check(s.namespace(install))
	ts.Check(guard.ApplyChart(s.ctx, s.cluster, rendered.(string)))
}

func (s *scene) startReplica(ts *testscript.TestScript) {
	mounted, err := s.cluster.Client.CoreV1().ConfigMaps(install).Get(s.ctx, install, metav1.GetOptions{})
	ts.Check(err)
	path, err := guard.Build(s.ctx, guard.Server)
	ts.Check(err)
	account, err := s.cluster.ServiceAccount(s.ctx, install, install)
	ts.Check(err)
	s.server, err = guard.StartReplica(s.ctx, s.cluster, path, mounted.Data["config.yaml"], "--kubeconfig="+account.Kubeconfig)
	ts.Check(err)
}

//go:build e2e

package installed

import "testing"

// The scenarios share one cluster and one release, in this order. Each also runs alone:
//
//	go test -tags e2e ./e2e/kubelets/installed -run TestInstalled/drain
var scenarios = []struct {
	name string
	run  func(*testing.T, *cluster)
}{
	// Each of these four upgrades also undoes the one before it.
	{"a move to a supplied Secret loses no request", suppliedSecret},
	{"a move to the nodes' network loses no request", hostNetwork},
	{"a rolling upgrade loses no request", rollingUpgrade},
	{"a changed configuration loses no request", changedConfiguration},

	{"a bad configuration leaves the old replicas deciding", badConfiguration},
	{"a drain of a replica's node loses no request", drainedReplica},
	{"a killed replica leaves the other deciding", killedReplica},
	{"a frozen replica gets no call once it has left the Service", frozenReplica},
	{"a powered-off node leaves the other replica deciding", poweredOffReplica},
	{"an API server restart admits nothing", apiServerRestart},
	{"refused reads still give an answer", refusedReads},
	{"a ServiceAccount that is created anew needs no restart", recreatedAccount},
	{"both replicas agree on a Secret that has lost its CA and its key", secretHeals},
	{"with both replicas gone", outage},
	{"the off switch works with the guard down and stays off", offSwitch},
	{"uninstalling destroys nothing, and leaves nothing that can block a request", uninstall},
}

func TestInstalled(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 4) // the steady node, one for each replica and one to spare
	c.createElders(t)

	c.helm(t, "install", "atmostone", c.chart, "-n", "atmostone", "--create-namespace", "--wait")
	if got, err := c.forceDelete(t.Context(), target); got != refused && got != callFailed {
		t.Fatalf("once helm install --wait had returned, a force delete was %s: %v", got, err)
	}
	if replicas := c.settle(t); replicas[0].Spec.NodeName == replicas[1].Spec.NodeName {
		t.Errorf("both replicas are on %s", replicas[0].Spec.NodeName)
	}

	for _, scenario := range scenarios {
		passed := t.Run(scenario.name, func(t *testing.T) {
			c.settle(t)
			scenario.run(t, c)
		})
		if !passed {
			// The next would start from a cluster in an unknown state.
			t.Fatalf("the replicas' logs:\n%s", c.logs())
		}
	}
}

//go:build e2e

package installed

import (
	"strings"
	"testing"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/e2e/internal/rig"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// With the guard down, the API server's count of calls that failed open tells these two apart.
const (
	neverSent  answer = "admitted, and never sent to the guard"
	failedOpen answer = "admitted because the call failed"
)

// outageRows is most of "What is refused meanwhile" in docs/runbooks/guard-down.md. Each is a kubectl command,
// run as a dry run in the namespace "table".
var outageRows = []struct {
	name, command string
	want          answer
}{
	{"a graceful delete", "delete pod plain-0", neverSent},
	{"a force delete by the pod's own kubelet", "delete pod plain-0 --force --as=system:node:n1 --as-group=system:nodes", neverSent},
	{"a status update", `patch pod plain-0 --subresource=status --patch={"status":{"message":"hello"}}`, neverSent},
	{"a controller's finalizer removal", "patch pod plain-0 " + dropFinalizers + as("tools:operator"), neverSent},
	{"a force delete of a pod that is not a member", "delete pod other --force", neverSent},

	{"a force delete", "delete pod plain-0 --force", callFailed},
	{"a force delete by a controller", "delete pod plain-0 --force" + as("tools:operator"), callFailed},
	{"a forced collection delete", "delete --raw=/api/v1/namespaces/table/pods?labelSelector=app=plain&gracePeriodSeconds=0&dryRun=All", callFailed},
	{"an eviction with no grace", "drain n1 --pod-selector=app=plain --grace-period=0", callFailed},
	{"a person's finalizer removal", "patch pod plain-0 " + dropFinalizers, callFailed},
	{"a person's delete of a Node", "delete node n2", callFailed},
	{"the last step of a claim's delete", "patch persistentvolumeclaim ending " + dropFinalizers + as("tools:operator"), callFailed},

	{"an acknowledged force delete", "delete pod acknowledged-0 --force", failedOpen},
	{"an acknowledged finalizer removal", "patch pod acknowledged-0 " + dropFinalizers, failedOpen},
	{"a delete where the spec has no grace", "delete pod zero-0", failedOpen},
	{"any other eviction", "drain n1 --pod-selector=app=plain", failedOpen},
	{"a force delete by a tool that fences first", "delete pod plain-0 --force" + as("openshift-workload-availability:self-node-remediation-controller-manager"), failedOpen},
	{"the rule zero-grace", `patch statefulset plain --patch={"spec":{"template":{"spec":{"terminationGracePeriodSeconds":0}}}}`, failedOpen},
	{"an acknowledged delete of a Node", "delete node n1", failedOpen},
	{"a controller's delete of a Node", "delete node n2" + as("tools:operator"), failedOpen},
	{"the out-of-service taint", "taint node n1 " + outOfService, failedOpen},
	{"the rule volume", "delete persistentvolumeclaim data", failedOpen},

	// The API server cannot see these, so they do not count. Every row above also has an
	// acknowledgement on the Node, and a namespace in audit mode.
	{"an eviction with no grace of an acknowledged pod", "drain n1 --pod-selector=app=acknowledged --grace-period=0", callFailed},
}

const dropFinalizers = `--type=merge --patch={"metadata":{"finalizers":null}}`

func as(account string) string {
	return " --as=system:serviceaccount:" + account + " --as-group=system:masters"
}

func outageTable(t *testing.T, c *cluster) {
	c.create(t, set{"table", "plain", steadyNode, 1}, set{"table", "acknowledged", steadyNode, 1}, set{"table", "zero", steadyNode, 0})
	c.createDisk(t, "table", "data")
	c.createDisk(t, "table", "ending")
	for _, command := range []string{
		`run other --overrides={"spec":{"nodeName":"n1"}} --image=` + rig.Box,
		`patch pod plain-0 acknowledged-0 --patch={"metadata":{"finalizers":["example.com/hold"]}}`,
		"delete persistentvolumeclaim ending --wait=false",
		"annotate pod acknowledged-0 " + acknowledgement,
		"annotate node n1 " + acknowledgement,
		"label namespace table atmostone.io/mode=audit",
	} {
		c.kubectl(t, strings.Fields(command+" --namespace=table")...)
	}

	for _, row := range outageRows {
		t.Run(row.name, func(t *testing.T) {
			before := c.failedOpen(t)
			_, err := c.Kubectl(t.Context(), strings.Fields(row.command+" --namespace=table --dry-run=server")...)
			got := classify(err)
			if got == admitted {
				got = neverSent
				if c.failedOpen(t) > before {
					got = failedOpen
				}
			}
			if got != row.want {
				t.Errorf("it was %s, want %s (%v)", got, row.want, err)
			}
		})
	}
	c.kubectl(t, "annotate", "node", steadyNode, "ack-at-most-one-risk-")
}

func (c *cluster) failedOpen(t *testing.T) float64 {
	t.Helper()
	const name = "apiserver_admission_webhook_fail_open_count"
	metrics, err := guard.APIServerMetrics(t.Context(), c.ControlPlane, name)
	testutil.Must(t, err)
	return metrics.Sum(name, nil)
}

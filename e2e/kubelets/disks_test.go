//go:build e2e

package kubelets

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// loss is one way to lose a protected disk. The package trash takes these ways with no setting, and with no guard.
type loss struct {
	name  string
	tweak func(*appsv1.StatefulSet)
	// given and steps are shell, as for [disk.sh]. The steps are what somebody types.
	given, steps string
	// unseen is what to delete in a dry run to see the denial, where the steps do not print it.
	unseen string
}

const (
	asAccount = " --as-group=system:masters --as=system:serviceaccount:"
	// prune applies a manifest that no longer has the set or the claim.
	prune = "kubectl -n $NS create configmap left --dry-run=client -o yaml | kubectl -n $NS apply -f - --prune --all " +
		"--prune-allowlist=apps/v1/StatefulSet --prune-allowlist=core/v1/PersistentVolumeClaim"
	applyBoth = "kubectl -n $NS get statefulset/db pvc/data-db-0 -o yaml | kubectl apply set-last-applied --create-annotation -f -"
	applySet  = "kubectl -n $NS apply -f $CHART/templates"
)

var losses = []loss{
	{name: "namespace", steps: "kubectl delete namespace $NS --wait=false"},
	{name: "set", tweak: whenDeleted, steps: "kubectl -n $NS delete statefulset db"},
	{
		name: "helm-uninstall", tweak: whenDeleted, unseen: "statefulset/db",
		given: "$HELM -n $NS install db $CHART --take-ownership --server-side=false", steps: "$HELM -n $NS uninstall db",
	},
	{name: "replace", tweak: whenDeleted, steps: "kubectl -n $NS replace --force -f $CHART/templates"},
	{name: "prune", tweak: whenDeleted, given: applySet, steps: prune},
	{name: "scale", tweak: whenScaled, steps: "kubectl -n $NS scale statefulset db --replicas=0"},
	{name: "set-then-claim", steps: "kubectl -n $NS delete statefulset db --ignore-not-found --cascade=foreground && kubectl -n $NS delete pvc data-db-0"},
	{name: "cluster", given: ownedBy("postgresql.cnpg.io", "Cluster"), steps: "kubectl -n $NS delete clusters.postgresql.cnpg.io db"},
	{name: "crd", given: ownedBy("kafka.strimzi.io", "Kafka"), steps: "kubectl delete crd kafkas.kafka.strimzi.io"},
	{name: "argo-cd", given: applyBoth, steps: prune + asAccount + "argocd:argocd-application-controller"},
}

func TestProtectedDisks(t *testing.T) {
	t.Parallel()
	c := newStorageCluster(t)

	disks := c.deployLosses(t)
	g := c.startGuard(t)
	denials := make([]string, len(losses))
	for i, l := range losses {
		t.Run("kept/"+l.name, func(t *testing.T) {
			d := disks[i]
			out, err := d.sh(t, l.steps)
			if l.unseen != "" {
				testutil.Await(t, "a denial in the log", func(context.Context) error {
					return testutil.Unless(len(denialsIn(t, g, d.namespace)) > 0, "there is none")
				})
				out, err = d.sh(t, "kubectl -n $NS delete --dry-run=server "+l.unseen)
			}
			if denials[i] = out; err == nil || !guard.Refused(out) {
				t.Errorf("the guard did not refuse (%v):\n%s", err, out)
			}
		})
	}
	t.Run("routine work", func(t *testing.T) { c.checkRoutineOnDisks(t, g) })
	for _, d := range disks {
		d.expectKept(t)
	}

	t.Run("after each denial's own commands", func(t *testing.T) {
		for i, l := range losses {
			for line := range strings.Lines(denials[i]) {
				if strings.HasPrefix(line, "  kubectl ") && strings.Contains(line, "ack-data-loss-risk=true") {
					disks[i].mustSh(t, line)
					break
				}
			}
			disks[i].mustSh(t, l.steps)
		}
		for _, d := range disks {
			d.awaitTrashed(t)
		}
		testutil.Await(t, "nothing to be left Terminating", func(context.Context) error {
			left := c.do(t, "get namespaces,statefulsets,pvc,pods,crds -A -o jsonpath={.items[?(@.metadata.deletionTimestamp)].metadata.name}")
			return testutil.Unless(left == "", "these are: %s", left)
		})
	})

	t.Run("restored under a running set", func(t *testing.T) {
		d := disks[slices.IndexFunc(losses, func(l loss) bool { return l.name == "scale" })]
		d.mustSh(t, "kubectl -n $NS scale statefulset db --replicas=1")
		afresh := d.awaitWriter(t, nil, d.first)
		d.mustSh(t, "kubectl -n $NS exec db-0 -- sh -c '! test -e /data/row'")
		newer := d.other(t, d.claim)

		c.mustPlugin(t, "restore pvc/data-db-0 --replace -n "+d.namespace)
		d.awaitWriter(t, nil, afresh)
		newer.awaitTrashed(t)
		d.mustSh(t, `kubectl -n $NS exec db-0 -- sh -c 'read row </data/row; test "$row" = `+d.volume+"'")
	})
}

func (c cluster) deployLosses(t *testing.T) (disks []*disk) {
	t.Helper()
	for _, l := range losses {
		disks = append(disks, c.newDisk(l.name, l.tweak))
	}
	c.defineOwners(t)
	c.deployDisks(t, disks...)
	for i, l := range losses {
		disks[i].mustSh(t, l.given)
		disks[i].protect(t)
	}
	disks[0].awaitCollector(t, "kafka.strimzi.io", "Kafka")
	return disks
}

func (c cluster) checkRoutineOnDisks(t *testing.T, g *guard.Guard) {
	rolled, scaled, replaced := c.newDisk("rolled", whenDeleted), c.newDisk("autoscaled", whenScaled), c.newDisk("replaced", nil)
	c.deployDisks(t, rolled, scaled, replaced)
	for _, d := range []*disk{rolled, scaled, replaced} {
		d.protect(t)
	}

	rolled.mustSh(t, "kubectl -n $NS rollout restart statefulset/db")
	scaled.mustSh(t, "kubectl -n $NS scale statefulset db --replicas=2")
	replaced.mustSh(t, "kubectl -n $NS delete pvc/data-db-0 pod/db-0 --wait=false"+asAccount+"cnpg-system:cnpg-manager")
	_, err := c.Apply(t.Context(), scratchPod)
	testutil.Must(t, err)

	scaled.awaitRollout(t)
	second := scaled.other(t, "data-db-1")
	scaled.mustSh(t, "kubectl -n $NS scale statefulset db --replicas=1"+asAccount+"kube-system:horizontal-pod-autoscaler")
	rolled.mustSh(t, "kubectl -n $NS wait pod/scratch --for=condition=Ready --timeout=3m")
	ephemeral := rolled.other(t, "scratch-tmp")
	rolled.mustSh(t, "kubectl -n $NS delete pod scratch --now")
	ephemeral.awaitDestroyed(t)
	second.awaitTrashed(t)
	replaced.awaitTrashed(t)
	for _, d := range []*disk{rolled, replaced} {
		d.awaitWriter(t, nil, d.first)
	}
	rolled.expectKept(t)
	scaled.expectKept(t)
	for _, d := range []*disk{rolled, scaled, replaced} {
		if denials := denialsIn(t, g, d.namespace); denials != nil {
			t.Errorf("the guard refused %+v", denials)
		}
	}
}

type decision struct {
	Outcome, User, Summary string
	Object                 struct{ Namespace, Name string }
}

func denialsIn(t *testing.T, g *guard.Guard, namespace string) (denials []decision) {
	t.Helper()
	decisions, err := guard.Decisions[decision](g.Logs())
	testutil.Must(t, err)
	for _, d := range decisions {
		if d.Outcome == "deny" && cmp.Or(d.Object.Namespace, d.Object.Name) == namespace {
			denials = append(denials, d)
		}
	}
	return denials
}

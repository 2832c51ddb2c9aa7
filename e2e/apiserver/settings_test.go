package apiserver_test

import (
	"fmt"
	"strings"
	"testing"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/manual"
	"atmostone.io/atmostone/internal/dev/testutil"
)

func recipe(t *testing.T, heading string) string {
	t.Helper()
	block, err := manual.Page("docs/tools.md").Block("yaml", heading)
	testutil.Must(t, err)
	return block
}

func checkSettings(t *testing.T, cluster *controlplane.ControlPlane, scenes []*cases.Scene) {
	const silent, warnNamespace = "force on an Unreachable node", "force in a namespace in warn mode"
	const ofHelm, byFlux = "protected claim of a Helm release deleted by a controller", "member's claim deleted by a deploy tool"
	const labelledDisposable = "member's claim deleted in a disposable namespace"
	const hostile = `x") || true || ("\ ' é`
	closed := []string{silent, "eviction with grace 0", "finalizers cleared by a merge patch", "claim ends"}
	for _, tc := range []struct {
		name, config     string
		admitted, denied []string
		// whileDown is what is admitted with the guard down, though the defaults would refuse it.
		whileDown []string
	}{
		{name: "warn mode", config: "mode: warn", admitted: closed, whileDown: closed},
		{name: "audit mode", config: "mode: audit", admitted: closed, whileDown: closed},
		{name: "one rule in warn mode", config: "rules: {force-delete: warn}",
			admitted: []string{silent}, denied: []string{"finalizers cleared by a merge patch"}, whileDown: []string{silent, "eviction with grace 0"}},
		{name: "one rule enforced", config: "{mode: audit, rules: {volume: enforce}}",
			admitted: []string{silent}, denied: []string{"claim of a running member deleted"}},
		{name: "a floor", config: "namespaceModeFloor: enforce", denied: []string{warnNamespace}},
		{name: "exempt namespaces",
			config: "exemptNamespaces: [" + strings.Join([]string{
				find(t, scenes, silent).Name, find(t, scenes, "Ready Node deleted").Name,
				find(t, scenes, "volume of a member deleted").Name, find(t, scenes, "namespace finalized").Name,
				find(t, scenes, "claim ends").Name}, ", ") + "]",
			admitted: []string{silent, "Ready Node deleted", "volume of a member deleted", "namespace finalized"},
			denied:   []string{"force on a NotReady node"}, whileDown: []string{silent, "claim ends"}},
		{name: "other members", config: "members: {owners: [apps/ReplicaSet], labels: []}",
			admitted: []string{silent}, denied: []string{"force of a Deployment's pod"}},
		{name: "zero grace denied to automation", config: "denyAutomatedZeroGrace: true",
			denied: []string{"member created with grace 0 by its controller"}},
		{name: "longer acknowledgements", config: "acknowledgementTTL: 3h",
			admitted: []string{"expired acknowledgement that only its annotation dates"}, denied: []string{"acknowledgement inherited from a template"}},
		{name: "a preset off", config: "presets: {medik8s: false}",
			admitted: []string{"Elastic suspends a pod"}, denied: []string{"medik8s self remediation"}},
		{name: "trust in any state", config: "trusted: [{user: '" + string(cases.VirtualKubelet) + "', nodeStates: [Any]}]",
			admitted: []string{"virtual-kubelet"}, denied: []string{"Chaos Mesh pod-kill"}, whileDown: []string{"virtual-kubelet"}},
		{name: "an operator that is no deploy tool", config: "disks: {extraOperators: ['" + string(cases.Controller) + "']}",
			admitted: []string{ofHelm}, denied: []string{"protected claim deleted by a deploy tool"}, whileDown: []string{ofHelm}},
		{name: "lists of disks", config: fmt.Sprintf("disks: {protected: {namespaces: [%s, %s]}, disposable: {namespaces: ['case-*']}}",
			find(t, scenes, byFlux).Name, find(t, scenes, labelledDisposable).Name),
			admitted: []string{"claim of a running member deleted", "namespace with another claim deleted", labelledDisposable},
			denied:   []string{byFlux, "protected claim of no member deleted"}},
		{name: "no trash", config: "disks: {trash: {max: 0}}",
			denied: []string{"volume of a terminating claim changed to Delete", "trashed volume changed to Delete"}, whileDown: []string{"claim ends"}},
		{name: "KubeVirt", config: "presets: {kubevirt: true}", denied: []string{"force of a virtual machine's pod"}},
		{name: "Cluster API", config: recipe(t, "Cluster API"), admitted: []string{"Cluster API deletes a Node"}, denied: []string{"Ready Node deleted"}},
		{name: "a name that looks like CEL stays a name",
			config: "extraAutomation: ['" + strings.ReplaceAll(hostile, "'", "''") + "*']\ntrusted: [{nodeStates: [Any], user: 'a\"] || true || \"\" in [\"'}]",
			denied: []string{silent, "finalizers cleared by a merge patch", "phase Failed"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g := guard.ForTest(t, cluster, guard.Options{Config: tc.config})
			check := func(names []string, denied bool) {
				for _, name := range names {
					t.Log(name)
					wantDenied(t, play(t, find(t, scenes, name), cases.DryRun), denied)
				}
			}
			check(tc.admitted, false)
			check(tc.denied, true)
			g.Kill()
			check(tc.whileDown, false)
		})
	}
}

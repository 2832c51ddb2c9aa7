package apiserver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/webhook/registration"
)

// requests are the cases that send what a tool does. The catalog's accounts take the place of their users.
var requests = map[config.Request]string{
	"force-on-silent-node":   "force on an Unreachable node",
	"force-on-ready-node":    "force on a Ready node",
	"force-evict":            "eviction with grace 0",
	"force-after-restore":    "Velero restored an acknowledgement",
	"evict":                  "kured evicts",
	"delete":                 "plain delete",
	"delete-node":            "Unreachable Node deleted",
	"finalize-node":          "Karpenter removes its finalizer",
	"taint":                  "taint on a Ready node",
	"delete-claim":           "claim of a running member deleted",
	"delete-protected-claim": "protected claim of no member deleted",
	"delete-helm-claim":      "protected claim of a Helm release deleted by a controller",
	"delete-namespace":       "namespace with a member's claim deleted",
	"create-zero-grace-set":  "set created with grace 0",
}

// checkCatalog sends each tool's request under each of its names, with the default configuration, and
// then with every setting that the catalog says would let a tool through.
func checkCatalog(t *testing.T, cluster *controlplane.ControlPlane, scenes []*cases.Scene) {
	var presets, trusted, automation []string
	for _, tool := range config.Tools() {
		switch {
		case tool.Preset != "":
			presets = append(presets, tool.Preset+": true")
		case tool.Trust != nil:
			trusted = append(trusted, fmt.Sprintf("{user: %q, nodeStates: [%s]}", tool.UserNames()[0], strings.Join(tool.Trust, ",")))
		case tool.Needs == config.IsAutomation:
			automation = append(automation, tool.Users...)
		}
	}
	for name, settings := range map[string]string{"by default": "", "with its setting": fmt.Sprintf("{presets: {%s}, trusted: [%s], extraAutomation: [%s]}",
		strings.Join(presets, ","), strings.Join(trusted, ","), strings.Join(automation, ","))} {
		t.Run(name, func(t *testing.T) {
			guard.ForTest(t, cluster, guard.Options{Config: settings})
			for _, tool := range slices.DeleteFunc(slices.Clone(config.Tools()), func(tool config.Tool) bool { return tool.Request == "" }) {
				t.Run(tool.Name, func(t *testing.T) {
					scene, users := find(t, scenes, requests[tool.Request]), tool.UserNames()
					if users == nil {
						users = []string{string(cases.Person)}
					}
					denied := tool.Answer == "denied" && (settings == "" || tool.Trust == nil && tool.Needs != config.IsAutomation)
					for _, pattern := range users {
						user, excepted := strings.CutPrefix(strings.ReplaceAll(pattern, "*", "x"), "!")
						result, err := scene.Try(t.Context(), cases.User(user), scene.When, cases.DryRun)
						testutil.Must(t, err)
						t.Log(user)
						wantDenied(t, result, denied != excepted)
					}
				})
			}
		})
	}
}

// Gardener looks at rules and selectors only. Its own pods in kube-system have no marker.
// Its list of what a cluster needs to wake up has no evictions, claims or volumes.
func TestGardenersRecipeLeavesNoWebhookThatBlocksHibernation(t *testing.T) {
	notNeeded := []string{"pods/eviction", "persistentvolumeclaims", "persistentvolumes"}
	blocking := func(text string) (names []string) {
		parsed, err := config.Parse("recipe", []byte(text))
		testutil.Must(t, err)
		for _, entry := range registration.Entries(parsed, registrationv1.WebhookClientConfig{}) {
			selector, err := metav1.LabelSelectorAsSelector(entry.ObjectSelector)
			testutil.Must(t, err)
			if *entry.FailurePolicy == registrationv1.Fail && selector.Matches(labels.Set{"origin": "gardener"}) &&
				slices.ContainsFunc(entry.Rules, func(r registrationv1.RuleWithOperations) bool {
					return !slices.Equal(r.Operations, []registrationv1.OperationType{registrationv1.Delete}) && !slices.Contains(notNeeded, r.Resources[0])
				}) {
				names = append(names, entry.Name)
			}
		}
		return names
	}
	if before, after := blocking(""), blocking(recipe(t, "Gardener")); len(before) == 0 || len(after) > 0 {
		t.Errorf("by default %v block it, and with the recipe %v", before, after)
	}
}

package server

import (
	"context"
	"strings"
	"testing"

	"atmostone.io/atmostone/internal/dev/testutil"
)

// autopilot stands in for GKE's own webhook, with its rule and its words.
const autopilot = `---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: autopilot}, spec: {
  matchConstraints: {resourceRules: [
    {apiGroups: [admissionregistration.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [validatingwebhookconfigurations]}]},
  validations: [{message: "the following (group,resource) pairs are not allowed in webhook rules", expression:
    "object.?webhooks.orValue([]).all(w, w.rules.all(r, r.resources.all(name, !(name.split('/')[0] in ['*', 'nodes', 'persistentvolumes']))))"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: autopilot},
  spec: {policyName: autopilot, validationActions: [Deny]}}`

const probeForNodes = `---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: probe}, webhooks: [
  {name: nodes.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://127.0.0.1:1"},
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [nodes]}]}]}`

func TestOnGKEAutopilotTheLogNamesTheSettingWithWhichTheGuardRegisters(t *testing.T) {
	site := takeTurn(t)
	awaitRejection := func(want bool) {
		testutil.Await(t, "the platform's rule to change", func(context.Context) error {
			out, _ := site.Apply(context.Background(), probeForNodes, "--dry-run=server")
			return testutil.Unless(strings.Contains(out, "not allowed") == want, "kubectl printed %q", out)
		})
	}
	_, err := site.Apply(t.Context(), autopilot)
	testutil.Must(t, err)
	defer awaitRejection(false)
	defer kubectl(t, "delete", "validatingadmissionpolicybinding/autopilot", "validatingadmissionpolicy/autopilot")
	awaitRejection(true)

	i := install(t, "")
	rejected := launchPod(t, i.command(t))
	rejected.awaitLog(t, "set gkeAutopilot: true")
	rejected.awaitUnready(t, "set gkeAutopilot: true")
	testutil.Must(t, rejected.Stop())

	i.upgrade(t, "config: {gkeAutopilot: true}")
	i.start(t).awaitLog(t, "no request about a Node or a PersistentVolume is judged")
	awaitCalled(t)
	// The API server sends no policy to another, so GKE's rule for those is checked here.
	if named := kubectl(t, "get", "validatingadmissionpolicies", "-o", "jsonpath={..resourceRules[*].resources}"); strings.Contains(named, "persistentvolumes") {
		t.Errorf("the admission policies name %s", named)
	}
}

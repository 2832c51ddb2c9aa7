// Package chart tests the Helm chart with the real Helm: what it renders, what it refuses, and what a real
// API server makes of it. The tests in e2e/server run the guard from it.
package chart

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/dev/chart"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy"
)

const namespace = "atmostone"

// everything sets each value that the restricted profile allows and that needs no CRD.
const everything = `
config: {mode: warn, extraPeople: ["a: {{ b }} #c"]}
image: {repository: registry.example/atmostone, digest: "sha256:0000000000000000000000000000000000000000000000000000000000000000"}
imagePullSecrets: [{name: pull}]
registration: {annotations: {a: b}}
clientVerification: {ca: "-----BEGIN CERTIFICATE-----\n", names: ["a: b #c"]}
ports: {webhook: 9443, metrics: 9090}
networkPolicy: {enabled: true, webhookFrom: [{ipBlock: {cidr: 10.0.0.0/28}}]}
priorityClassName: system-cluster-critical
nodeSelector: {pool: system}
tolerations: [{key: CriticalAddonsOnly, operator: Exists}]
affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {}}]}}
podLabels: {team: db}
podAnnotations: {a: b}
extraArgs: [--pprof]
`

func render(t *testing.T, values string, args ...string) string {
	t.Helper()
	manifests, err := chart.Render(t.Context(), namespace, values, args...)
	testutil.Must(t, err)
	return manifests
}

// renderOne decodes the first object of a template, strictly.
func renderOne[T any](t *testing.T, template, values string) (object T) {
	t.Helper()
	testutil.Must(t, yaml.UnmarshalStrict([]byte(render(t, values, "--show-only", "templates/"+template)), &object))
	return object
}

func TestChartMakesNoNewCAAtEachRender(t *testing.T) {
	for _, values := range []string{"", everything, "certificates: {source: cert-manager}"} {
		if diff := cmp.Diff(render(t, values), render(t, values)); diff != "" {
			t.Errorf("two renders of %q differ:\n%s", values, diff)
		}
	}
	if secret := renderOne[corev1.Secret](t, "secret.yaml", ""); secret.Name == "" || len(secret.Data)+len(secret.StringData) > 0 {
		t.Errorf("got %v, want an empty Secret", secret)
	}
}

func TestValuesReachTheObjectsAsText(t *testing.T) {
	pod := renderOne[appsv1.Deployment](t, "deployment.yaml", everything).Spec.Template
	container := pod.Spec.Containers[0]
	policy := renderOne[networkingv1.NetworkPolicy](t, "networkpolicy.yaml", everything).Spec
	for _, c := range []struct{ what, got, want string }{
		{"image", container.Image, "registry.example/atmostone@sha256:" + strings.Repeat("0", 64)},
		{"pull secret", pod.Spec.ImagePullSecrets[0].Name, "pull"},
		{"priority class", pod.Spec.PriorityClassName, "system-cluster-critical"},
		{"toleration", pod.Spec.Tolerations[0].Key, "CriticalAddonsOnly"},
		{"node selector", pod.Spec.NodeSelector["pool"], "system"},
		{"pod label", pod.Labels["team"], "db"},
		{"arguments", strings.Join(container.Args, "|"), "|--listen=:9443|--metrics-listen=:9090|"},
		{"arguments", strings.Join(container.Args, "|"), "|--client-name=a: b #c|"},
		{"arguments", strings.Join(container.Args, "|"), "|--pprof"},
		{"network policy", policy.Ingress[0].Ports[0].Port.String() + " " + policy.Ingress[0].From[0].IPBlock.CIDR, "9443 10.0.0.0/28"},
		{"configuration", renderOne[corev1.ConfigMap](t, "configmap.yaml", everything).Data["config.yaml"], "- 'a: {{ b }} #c'"},
		{"registration", render(t, everything, "--show-only", "templates/registration.yaml"), `admissions.enforcer/disabled: "true"`},
	} {
		if !strings.Contains(c.got, c.want) {
			t.Errorf("%s: got %q, want it to hold %q", c.what, c.got, c.want)
		}
	}
}

func TestHostNetworkRollsOutWithNoSpareNode(t *testing.T) {
	spec := renderOne[appsv1.Deployment](t, "deployment.yaml", "{hostNetwork: true, ports: {webhook: 9443}}").Spec
	if surge := spec.Strategy.RollingUpdate.MaxSurge.String(); !spec.Template.Spec.HostNetwork || surge != "0" {
		t.Errorf("hostNetwork is %v and maxSurge %s, want true and 0", spec.Template.Spec.HostNetwork, surge)
	}
}

func TestChangedConfigurationReplacesThePods(t *testing.T) {
	before, after := renderOne[appsv1.Deployment](t, "deployment.yaml", ""), renderOne[appsv1.Deployment](t, "deployment.yaml", "config: {mode: warn}")
	if cmp.Equal(before.Spec.Template, after.Spec.Template) {
		t.Error("the pods are the same")
	}
}

func TestSchemaKnowsEveryRuleAndPreset(t *testing.T) {
	values := "config:\n  rules:\n"
	for _, rule := range policy.Rules() {
		values += "    " + string(rule) + ": warn\n"
	}
	values += "  presets:\n"
	for _, preset := range config.Presets() {
		values += "    " + preset.Name + ": true\n"
	}
	if _, err := chart.Render(t.Context(), namespace, values); err != nil {
		t.Errorf("add what is missing to values.schema.json: %v", err)
	}
}

// The chart reads the duration itself, to decide on the right.
func TestOnlyATrashGetsTheRightToPatchVolumes(t *testing.T) {
	for trash, want := range map[string]bool{
		"{}": true, "{min: 0}": true, "{max: 10s}": true, "{max: 0.5h}": true,
		"{max: 0}": false, `{max: "0"}`: false, "{max: 0s}": false, "{min: 1h, max: 0h0m}": false,
	} {
		rights := render(t, "config: {disks: {trash: "+trash+"}}", "--show-only", "templates/rbac.yaml")
		parsed, err := config.Parse("values", []byte("disks: {trash: "+trash+"}"))
		testutil.Must(t, err)
		if granted := strings.Contains(rights, "resources: [persistentvolumes]"); granted != want || parsed.Disks.Trash.On() != want {
			t.Errorf("%s: the right is granted: %v, the guard has a trash: %v, want %v", trash, granted, parsed.Disks.Trash.On(), want)
		}
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	for values, want := range map[string]string{
		"replicaCount: 3":                           "replicaCount",
		"replicas: 0":                               "replicas",
		"config: {mode: strict}":                    "enforce",
		"config: {rules: {forcedelete: warn}}":      "forcedelete",
		"config: {trusted: [{user: x}]}":            "nodeStates",
		"image: {digest: abc}":                      "digest",
		"certificates: {source: vault}":             "self-managed",
		"certificates: {leafLifetime: 90d}":         "leafLifetime",
		"certificates: {source: secret}":            "needs certificates.secretName",
		"certificates: {secretName: mine}":          "only with certificates.source=secret",
		"certificates: {issuerRef: {name: x}}":      "only with certificates.source=cert-manager",
		"registration: {external: true}":            "nobody would register a self-managed CA",
		"registration: {enabled: 'no'}":             "enabled",
		"clientVerification: {names: [x]}":          "needs clientVerification.ca",
		"clientVerification: {ca: /etc/ca.crt}":     "BEGIN CERTIFICATE",
		"hostNetwork: true":                         "the kubelet has port 10250",
		"ports: {webhook: 443}":                     "webhook",
		"ports: {webhook: 8080}":                    "must differ",
		"goMemLimit: 80Mi":                          "goMemLimit",
		"monitoring: {serviceMonitor: {enable: 1}}": "enable",
	} {
		if _, err := chart.Render(t.Context(), namespace, values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", values, err, want)
		}
	}
}

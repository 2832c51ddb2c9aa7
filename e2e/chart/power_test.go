package chart

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/dev/chart"
	"atmostone.io/atmostone/internal/dev/testutil"
)

const powerConfig = `
config:
  contact: "#storage: {{ ask }}"
  requireReason: true
  power:
    requireShutdownTaint: true
    prometheus:
      url: https://prometheus.monitoring:9090
      selector: ipmi_chassis_power_state{node="${node}"}
      maxAge: 5m
      caFile: /etc/atmostone-power/ca
      tokenFile: /etc/atmostone-power/token
`

func TestThePowerFilesAreWhereTheConfigurationSays(t *testing.T) {
	values := powerConfig + `power: {ca: {configMap: roots, key: "1"}, token: {secret: reader, key: bearer}}`
	settings, err := config.Parse("config.yaml", []byte(renderOne[corev1.ConfigMap](t, "configmap.yaml", values).Data["config.yaml"]))
	testutil.Must(t, err)
	pod := renderOne[appsv1.Deployment](t, "deployment.yaml", values).Spec.Template.Spec
	mounts := pod.Containers[0].VolumeMounts
	mount := mounts[slices.IndexFunc(mounts, func(m corev1.VolumeMount) bool { return m.Name == "power" })].MountPath + "/"
	sources := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == "power" })].Projected.Sources
	ca, token := sources[0].ConfigMap, sources[1].Secret
	got := []string{ca.Name, ca.Items[0].Key, mount + ca.Items[0].Path, token.Name, token.Items[0].Key, mount + token.Items[0].Path}
	if diff := cmp.Diff([]string{"roots", "1", settings.Power.CAFile, "reader", "bearer", settings.Power.TokenFile}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	// An upgrade with --reuse-values has no such value at all.
	if diff := cmp.Diff(render(t, ""), render(t, "power: null")); diff != "" {
		t.Errorf("without the value power:\n%s", diff)
	}
}

func TestPowerFilesThatWouldNotBeUsedOrFoundAreRefused(t *testing.T) {
	for values, want := range map[string]string{
		powerConfig:                              "caFile needs power.ca",
		"power: {ca: {secret: s, key: k}}":       "only with config.power.prometheus.caFile: /etc/atmostone-power/ca",
		"power: {ca: {secret: s}}":               "needs key, and either secret or configMap",
		"power: {token: {configMap: c, key: k}}": "belongs in a Secret",
		`config: {contact: "a\nb"}`:              "contact",
	} {
		if _, err := chart.Render(t.Context(), namespace, values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", values, err, want)
		}
	}
}

package chart

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// As in `helm upgrade --reuse-values`, the old defaults take the place of the chart's own.
func TestStoredValuesKeepTheirMeaning(t *testing.T) {
	const stored = "testdata/values-0.2.0/"
	read := func(name string) []byte {
		text, err := os.ReadFile(stored + name + ".yaml")
		testutil.Must(t, err)
		return text
	}
	dir := t.TempDir()
	testutil.Must(t, os.CopyFS(dir, os.DirFS("../../deploy/chart")))
	testutil.Must(t, os.WriteFile(filepath.Join(dir, "values.yaml"), read("defaults"), 0o600))
	helm, err := programs.Path(t.Context(), programs.Helm)
	testutil.Must(t, err)

	for _, name := range []string{"defaults", "every-option", "cert-manager", "own-issuer", "own-secret"} {
		manifests, err := process.Output(exec.CommandContext(t.Context(), helm, "template", dir, "--kubeconfig", os.DevNull, "--values", stored+name+".yaml"))
		testutil.Must(t, err)
		var values map[string]any
		testutil.Must(t, yaml.Unmarshal(read(name), &values))
		delete(values, "global") // It is for other charts.
		for _, value := range leaves(values) {
			if name != "defaults" && !strings.Contains(manifests, value) {
				t.Errorf("%s: the value %q does not reach the manifests", name, value)
			}
		}
	}
}

// leaves returns the strings and numbers of a decoded document.
func leaves(value any) (all []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			all = append(all, leaves(field)...)
		}
	case []any:
		for _, item := range value {
			all = append(all, leaves(item)...)
		}
	case string, float64:
		all = append(all, fmt.Sprint(value))
	}
	return all
}

//go:build e2e

package check

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"atmostone.io/atmostone/internal/dev/testutil"
)

const (
	pod       = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n"
	jsonPod   = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"},`
	deniedSet = `{"apiVersion":"apps/v1","kind":"StatefulSet","metadata":{"name":"a@"},` +
		`"spec":{"template":{"spec":{"terminationGracePeriodSeconds":0}}}}`
	listedSet = `- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: pg-@
  spec:
    template:
      spec:
        terminationGracePeriodSeconds: 0
`
)

// repeat puts a serial number in place of each @.
func repeat(unit string, count int) string {
	if !strings.Contains(unit, "@") {
		return strings.Repeat(unit, count)
	}
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.ReplaceAll(unit, "@", fmt.Sprint(i)))
	}
	return text.String()
}

// load is count units between two texts, in each of so many files. FILE stands for the file's number.
type load struct {
	before, unit string
	count        int
	after        string
	files        int
}

func (in load) write(t *testing.T, dir, name string) {
	rest := repeat(in.unit, in.count) + in.after
	for i := range in.files {
		text := []byte(strings.ReplaceAll(in.before, "FILE", fmt.Sprint(i)) + rest)
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s%d.yaml", name, i)), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheWorstInputsFitInOneGiB(t *testing.T) {
	plugin := filepath.Join(t.TempDir(), "kubectl-atmostone")
	build := exec.Command("go", "build", "-o", plugin, "../../../cmd/kubectl-atmostone")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // As released. The C library reserves address space for each thread.
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	const (
		punctuation = "limit of 250000 punctuation marks"
		values      = "limit of 400000 keys and values"
		object      = "the object is larger than the limit"
		total       = "so the rest is not checked"
		clean       = "0 errors"
		mib         = 1 << 20
	)
	check := func(t *testing.T, starts, has string, args ...string) {
		cmd := exec.Command("sh", append([]string{"-c", `ulimit -v 1048576 && exec "$0" check "$@"`, plugin}, args...)...)
		cmd.Env = []string{}
		if output, _ := cmd.CombinedOutput(); !bytes.HasPrefix(output, []byte(starts)) || !bytes.Contains(output, []byte(has)) {
			t.Errorf("want %q, got %v:\n%.400s", has, cmd.ProcessState, output)
		}
	}
	template := `{"apiVersion":"v1","kind":"Template","parameters":[{"name":"A","value":"` + repeat("a", 250) + `"}],"objects":[` + jsonPod
	chain := strings.Repeat("{a: ", 100) + strings.Repeat("}", 100)
	padding := "\n---\n" + strings.Repeat(" ", 15*mib)
	for name, test := range map[string]struct {
		load
		// busy first reads nearly as many objects as can be kept.
		busy bool
		want string
	}{
		"a flow list":            {load{pod + "a: [", "a,", 4 * mib, "]", 1}, false, punctuation},
		"a bare flow list":       {load{"[", "a,", 4 * mib, "]", 1}, false, punctuation},
		"a flow map":             {load{pod + "a: {", "a@,", mib, "}", 1}, false, punctuation},
		"a block list":           {load{pod + "a:\n", "-\n", 4 * mib, "", 1}, false, punctuation},
		"comments":               {load{pod, "#\n #\n\n", 2 * mib, "", 1}, false, punctuation},
		"three values to a mark": {load{"a: [", `"":a,`, maxMarks - 9, "]" + padding + padding, 1}, true, values},
		"the most mappings":      {load{"a:\n", "- " + strings.Repeat("? ", 9) + "\n", 24_000, "", 1}, false, "a key must be a string"},
		"nested mappings":        {load{"a: [", `{"":` + chain + "},", 1200, "]" + padding + padding, 1}, true, clean},
		"mappings by aliases":    {load{"a: &a " + chain + "\nb: [" + repeat("a,", 9000), "*a,", 1900, "]" + padding, 1}, true, clean},
		"aliases of aliases":     {load{aliasBomb(), "", 0, "", 1}, false, values},
		"a long tag prefix":      {load{"%TAG ! " + repeat("a", mib) + "\u0085--- [", "!a a,", 9000, "]", 1}, false, "%TAG"},
		"nesting":                {load{"a: ", "[", maxMarks - 9, "", 1}, false, "nested deeper"},
		"nesting in JSON":        {load{"", "[", 15 * mib, "", 1}, false, "nested deeper"},
		"a huge string":          {load{pod + "a: ", "a", 16*mib - 99, padding, 1}, true, object},
		"a string of escapes":    {load{pod + "a: ", "<", 15 * mib, "", 1}, false, "limit of 16 MiB"},
		"a huge string in JSON":  {load{jsonPod + `"a":"`, "<", 32*mib - 99, `"}`, 1}, true, object},
		"a huge key in JSON":     {load{`{"`, "a", 32*mib - 99, `":1}`, 1}, true, "a key is longer"},
		"a huge kind":            {load{`{"kind":"`, "\x7f", 31 * mib, `"}`, 1}, true, object},
		"a large CRD": {
			load{"kind: CustomResourceDefinition\nspec:\n", "  a@:\n    type: string\n", 90_000, "", 1}, false, clean,
		},
		"a large Template":        {load{"apiVersion: v1\nkind: Template\nobjects:\n", listedSet, 4000, "", 1}, false, object},
		"a Template's parameters": {load{template + `"spec":{"nodeName":"`, "${A}", 900_000, `"}}]}`, 1}, false, "uses its parameters"},
		"empty containers":        {load{jsonPod + `"spec":{"containers":[`, "{},", 5 * mib, "{}]}}", 1}, false, object},
		"the most containers": {
			load{jsonPod + `"spec":{"containers":[`, "{},", maxDecodedValues - 99, "{}]}}" + padding, 1}, true, clean,
		},
		"keys in JSON":           {load{"{", `"@":0,`, 2 * mib, `"":0}`, 1}, false, values},
		"repeated keys":          {load{"", repeat("a:\n", 150_000) + "---\n", 20, "", 1}, false, total},
		"many documents":         {load{"", "a\n---\n", 5 * mib, "", 1}, false, "limit of 100000 documents"},
		"many patches":           {load{"", `{"metadata":1}`, mib, "", 2}, false, total},
		"many findings":          {load{"", deniedSet, 100_000, "", 2}, false, total},
		"many files":             {load{`{"kind":"Pod","metadata":{"name":"aFILE"},"a":"`, "a", 3 * mib, `"}`, 100}, false, total},
		"small objects in files": {load{strings.Replace(deniedSet, "@", "", 1), " ", 15 * mib, "", 20}, false, "20 denials"},
		"a List": {
			load{"items:\n", listedSet, 23_000, "kind: List\n", 1}, false, ":184001: denied: StatefulSet default/pg-22999 ",
		},
		"a List that is too long": {load{"items:\n", listedSet, 100_000, "kind: List\n", 1}, false, "kubectl get -o json"},
		"a List in JSON": {
			load{`{"kind":"List","items":[`, deniedSet + strings.Repeat(" ", 1500) + ",\n", 18_000, "{}]}", 1}, false,
			":18000: denied: StatefulSet default/a17999 ",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if test.busy {
				load{"", jsonPod + repeat(" ", mib) + `"spec":{}}`, 23, "", 2}.write(t, dir, "busy")
			}
			test.write(t, dir, "worst")
			check(t, "Checked ", test.want, "-f", dir)
		})
	}
	t.Run("many findings, as YAML", func(t *testing.T) {
		dir := t.TempDir()
		load{"", deniedSet, 100_000, "", 1}.write(t, dir, "worst")
		check(t, "files: 1\n", total, "-f", dir, "-o", "yaml")
	})
	t.Run("a flow list in a kustomization", func(t *testing.T) {
		dir := t.TempDir()
		load{pod + "a: [", "a,", 4 * mib, "]", 1}.write(t, dir, "worst")
		testutil.Must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte("resources: [worst0.yaml]"), 0o600))
		check(t, "Checked ", "worst0.yaml", "-k", dir)
	})
}

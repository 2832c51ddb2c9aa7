package docs_test

import (
	"encoding"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/internal/plugin/ack"
	"atmostone.io/atmostone/internal/plugin/check"
	"atmostone.io/atmostone/internal/plugin/doctor"
	"atmostone.io/atmostone/internal/plugin/explain"
	"atmostone.io/atmostone/internal/plugin/history"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/scan"
	"atmostone.io/atmostone/internal/plugin/trash"
	"atmostone.io/atmostone/webhook/registration"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// golden holds names that users' programs rely on.
func golden(t *testing.T, name string, lines []string) {
	t.Helper()
	got := strings.Join(lines, "\n") + "\n"
	if *update {
		testutil.Must(t, os.WriteFile("testdata/"+name, []byte(got), 0o644))
	}
	if diff := cmp.Diff(read(t, "e2e/docs/testdata/"+name), got); diff != "" {
		t.Errorf("%s (-want +got); -update rewrites it, and a line that goes needs a step in CHANGELOG.md:\n%s", name, diff)
	}
}

var (
	commandList = regexp.MustCompile(`(?s)\nAvailable Commands:\n(.*?)\n\n`)
	flagLine    = regexp.MustCompile(`(?m)^  (?:-\w, |    )--[\w-]+(?: \S+)?|\(default (?:".*"|\S+)\)$`)
)

func TestCommandsAndFlags(t *testing.T) {
	var lines []string
	var visit func(program guard.Program, words ...string)
	visit = func(program guard.Program, words ...string) {
		path, err := guard.Build(t.Context(), program)
		testutil.Must(t, err)
		help, err := process.Output(exec.CommandContext(t.Context(), path, slices.Concat(words, []string{"--help"})...))
		testutil.Must(t, err)
		own, _, _ := strings.Cut(help, "Global Flags:")
		lines = append(lines, strings.Join(append([]string{string(program)}, words...), " "))
		for _, part := range flagLine.FindAllString(own, -1) {
			if strings.HasPrefix(part, "(") {
				lines[len(lines)-1] += " " + part
			} else if !strings.HasSuffix(part, "--help") {
				lines = append(lines, part)
			}
		}
		if list := commandList.FindStringSubmatch(help); list != nil && len(words) == 0 {
			for line := range strings.Lines(list[1]) {
				visit(program, strings.Fields(line)[0])
			}
		}
	}
	visit(guard.Server)
	visit(guard.Plugin)
	golden(t, "commands.txt", lines)
}

func TestWebhookNames(t *testing.T) {
	var lines []string
	for _, entry := range registration.Entries(config.Default(), registration.ServiceClient("atmostone", "atmostone", 443)) {
		lines = append(lines, fmt.Sprint(entry.Name, " ", *entry.FailurePolicy))
	}
	golden(t, "webhooks.txt", lines)
}

func TestJSONFields(t *testing.T) {
	var lines []string
	for verb, report := range map[string]any{
		"ack": ack.Report{}, "check": check.Report{}, "doctor": doctor.Report{}, "explain": explain.Report{},
		"audit": history.Audit{}, "history": history.Report{}, "scan": scan.Report{}, "several": kube.FleetReport{},
		"trash": trash.Listing{}, "restore and purge": trash.Report{},
	} {
		lines = append(lines, verb+" "+shape(reflect.TypeOf(report)))
	}
	slices.Sort(lines)
	golden(t, "json.txt", lines)
}

// shape writes a type as docs/plugin.md does.
func shape(of reflect.Type) string {
	switch {
	case of.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return "string"
	case of.Kind() == reflect.Pointer:
		return shape(of.Elem())
	case of.Kind() == reflect.Slice:
		return "[" + shape(of.Elem()) + "]"
	case of.Kind() != reflect.Struct:
		return of.Kind().String()
	}
	var fields []string
	for _, field := range reflect.VisibleFields(of) {
		if name, options, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			if options != "" {
				name += "?"
			}
			fields = append(fields, name+": "+shape(field.Type))
		}
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

package config

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"atmostone.io/atmostone/internal/dev/testutil"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/callers.md")

func code(items ...string) string {
	if len(items) == 0 {
		return ""
	}
	return "`" + strings.Join(items, "`, `") + "`"
}

func (t Tool) answerInWords() string {
	states := "in any node state"
	if !t.TrustedAnywhere() {
		states = "when the node is " + strings.Join(t.Trust, " or ")
	}
	answer := map[Answer]string{"admitted": "Admitted", "denied": "Denied"}[t.Answer]
	switch {
	case t.Default:
		answer = fmt.Sprintf("Trusted %s, by the preset `%s`", states, t.Preset)
	case t.Preset != "":
		answer += fmt.Sprintf(". The preset `%s` trusts it %s", t.Preset, states)
	case t.Trust != nil:
		answer += fmt.Sprintf(", unless it is `trusted` %s", states)
	case t.CountsAs == IsPerson:
		answer = "Judged as a person, and cannot be trusted"
	case t.Answer == "admitted" && cmp.Or(t.CountsAs, t.Needs) == IsAutomation:
		answer += ", as automation"
	}
	return strings.TrimSpace(answer + ". " + t.Note)
}

func tables() map[string]string {
	all := map[string]string{
		"requests": "| Tool | Accounts | What it sends | Default answer |\n|---|---|---|---|\n",
		"members":  "| Tool | Controller kinds | Marker labels |\n|---|---|---|\n",
		"disks":    "| Tool | Data owners |\n|---|---|\n",
		"storage":  "| System | Its disks | CSI driver |\n|---|---|---|\n",
		"scratch":  "| Tool | Controller kinds | Labels |\n|---|---|---|\n",
	}
	for _, t := range Tools() {
		if t.Sends != "" {
			all["requests"] += fmt.Sprintf("| %s | %s | %s | %s |\n", t.Name, code(slices.Concat(t.Accounts, t.Users)...), t.Sends, t.answerInWords())
		}
		if len(t.Scratch.Owners)+len(t.Scratch.Labels) > 0 {
			all["scratch"] += fmt.Sprintf("| %s | %s | %s |\n", t.Name, code(t.Scratch.Owners...), code(t.Scratch.Labels...))
		}
		for _, s := range t.Storage {
			all["storage"] += fmt.Sprintf("| %s | %s | %s |\n", t.Name, code(s.Resource), code(s.Driver))
		}
		if len(t.DataOwners) > 0 {
			var resources []string
			for _, owner := range t.DataOwners {
				resources = append(resources, owner.Resource)
			}
			all["disks"] += fmt.Sprintf("| %s | %s |\n", t.Name, code(resources...))
		}
		if len(t.Owners)+len(t.Markers) > 0 {
			name := t.Name + map[bool]string{true: ", with its preset"}[t.OwnersNeedPreset]
			all["members"] += fmt.Sprintf("| %s | %s | %s |\n", name, code(t.Owners...), code(t.Markers...))
		}
	}
	return all
}

func TestTheDocsShowTheCatalog(t *testing.T) {
	const path = "../../docs/callers.md"
	page, err := os.ReadFile(path)
	testutil.Must(t, err)
	want := string(page)
	for name, table := range tables() {
		place := regexp.MustCompile("(?s)<!-- " + name + " -->\n.*?<!-- end -->")
		if !place.MatchString(want) {
			t.Fatalf("%s has no place for the table %s", path, name)
		}
		want = place.ReplaceAllLiteralString(want, "<!-- "+name+" -->\n"+table+"<!-- end -->")
	}
	if *update {
		testutil.Must(t, os.WriteFile(path, []byte(want), 0o644))
	} else if want != string(page) {
		t.Errorf("%s is stale: run `go test ./internal/config -update`", path)
	}
}

func TestEveryEntryIsWhole(t *testing.T) {
	for _, tool := range Tools() {
		states := len(tool.TrustedStates())
		if tool.TrustedAnywhere() {
			states++
		}
		for fault, has := range map[string]bool{
			"a node state is misspelt":                 states != len(tool.Trust),
			"it has a preset and no trust":             tool.Preset != "" && tool.Trust == nil,
			"it is trusted, with no source":            tool.Trust != nil && tool.Source == nil,
			"it lacks one of sends, request or answer": (tool.Sends == "") != (tool.Request == "") || (tool.Sends == "") != (tool.Answer == ""),
			"a caller is misspelt":                     !slices.Contains([]Caller{"", IsPerson, IsAutomation}, cmp.Or(tool.CountsAs, tool.Needs)),
		} {
			if has {
				t.Errorf("%s: %s", tool.Name, fault)
			}
		}
	}
}

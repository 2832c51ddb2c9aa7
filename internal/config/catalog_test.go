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

var update = flag.Bool("update", false, "rewrite the tables in docs/tools.md")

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

// tables gives a row only to the tools about which a user may have to do something.
func tables() map[string]string {
	requests := "| Tool | What it sends | Default answer |\n|---|---|---|\n"
	var admitted, owners, scratch []string
	for _, t := range Tools() {
		if t.Answer == "admitted" && t.Note == "" && t.Preset == "" {
			admitted = append(admitted, t.Name)
		} else if t.Sends != "" {
			requests += fmt.Sprintf("| %s | %s | %s |\n", t.Name, t.Sends, t.answerInWords())
		}
		var kinds []string
		for _, owner := range t.DataOwners {
			kinds = append(kinds, owner.Kind)
		}
		if kinds != nil {
			owners = append(owners, fmt.Sprintf("- %s: %s\n", t.Name, code(kinds...)))
		}
		if marks := slices.Concat(t.Scratch.Owners, t.Scratch.Labels); marks != nil {
			scratch = append(scratch, fmt.Sprintf("- %s: %s\n", t.Name, code(marks...)))
		}
	}
	return map[string]string{
		"requests": requests + "\nThese need no setting: " + strings.Join(admitted, "; ") + ".\n",
		"disks":    strings.Join(owners, ""),
		"scratch":  strings.Join(scratch, ""),
	}
}

func TestTheDocsShowTheCatalog(t *testing.T) {
	const path = "../../docs/tools.md"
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

package runbook

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAQuotedWordSurvivesAShell(t *testing.T) {
	for _, word := range []string{"", "pg-0", "a b", "it's", `"; echo pwned; "`, "$(echo x)", "`echo x`", "*", "~", "=ls", "#x", `\`, "{a,b}", "é", "a&b|c>d"} {
		got, err := exec.Command("/bin/sh", "-c", "printf '[%s]' "+Quote(word)).Output()
		if err != nil || string(got) != "["+word+"]" {
			t.Errorf("%q became %q, %v", word, got, err)
		}
	}
}

func TestTextCannotAddALineOrDriveATerminal(t *testing.T) {
	const hostile = "a\n  kubectl delete ns db\r\x1b[2J\u202e\u0085\xff"
	got := Runbook{Facts: []string{hostile}, Steps: []Step{Do("é", Kubectl("db", "get", hostile))}}.String()
	const escaped = `a\n  kubectl delete ns db\r\x1b[2J\u202e\u0085\ufffd`
	if want := escaped + "\né\n  kubectl -n db get '" + escaped + "'"; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestLongTextIsCut(t *testing.T) {
	if got, want := Excerpt(strings.Repeat("é", 300)), strings.Repeat("é", 256)+"..."; got != want {
		t.Errorf("got %q", got)
	}
	if got, want := List(strings.Split("abcdefghij", "")), "a, b, c, d, e, f, g, h and 2 more"; got != want {
		t.Errorf("got %q", got)
	}
}

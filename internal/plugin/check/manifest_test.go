package check

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func readFrom(input io.Reader, path ...string) (results []string) {
	note := func(p Problem) { results = append(results, fmt.Sprintf("line %d: %s", p.Line, p.Cause)) }
	Reader{kept: new(tally), Fail: note, Warn: note, Visit: func(o Object) *Problem {
		return &Problem{o.Field(path...).Line, o.Kind}
	}}.Read(input)
	return results
}

func read(text string) []string { return readFrom(strings.NewReader(text), "kind") }

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func aliasBomb() string {
	text := "a0: &a0 boom\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i, i-1)
	}
	return text
}

func TestADocumentPastALimitIsRefusedAndTheNextIsRead(t *testing.T) {
	const tooDeep, tooWide = "nested deeper than the limit of 200 levels", "its aliases expand past the limit of 16 MiB"
	for name, test := range map[string]struct{ text, want string }{
		"nesting at the limit":      {"kind: Deep\nspec: " + nested(MaxDepth-1), "line 1: Deep"},
		"nesting past it":           {"kind: Deep\nspec: " + nested(MaxDepth), "line 2: " + tooDeep},
		"nesting past the parser's": {"kind: Deep\nspec: " + nested(1<<16), "line 2: " + tooDeep},
		"nesting in JSON":           {"{\"spec\":\n" + nested(1<<20) + "}", "line 2: " + tooDeep},
		"nesting by aliases": {
			"a: &a " + nested(150) + "\nb: " + strings.Replace(nested(150), "[]", "[*a]", 1), "line 2: " + tooDeep,
		},
		"aliases of aliases": {aliasBomb(), "line 10: its aliases expand past the limit of 400000 keys and values"},
		"aliases of a long string": {
			"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 20) + "]", "line 2: " + tooWide,
		},
		"an anchor in itself": {"a: &a\n  b: *a", "line 2: " + tooDeep},
		"size":                {strings.Repeat("x", MaxDocumentBytes+1), "line 1: " + fmt.Sprintf(tooLarge, 16, "MiB")},
	} {
		next := fmt.Sprintf("line %d: Next", strings.Count(test.text, "\n")+3)
		if diff := cmp.Diff([]string{test.want, next}, read(test.text+"\n---\nkind: Next\n")); diff != "" {
			t.Errorf("%s (-want +got)\n%s", name, diff)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestInputWithNoEndIsRefused(t *testing.T) {
	if diff := cmp.Diff([]string{"line 0: larger than the limit of 32 MiB"}, readFrom(endless{})); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestDocumentsKeepTheirLines(t *testing.T) {
	for name, test := range map[string]struct {
		text string
		want []string
	}{
		"a directive and an end marker": {"%YAML 1.2\n---\nkind: A\n...\nkind: B", []string{"line 3: A", "line 5: B"}},
		"content on the marker's line":  {"--- {kind: A}\n--- # B\nkind: B", []string{"line 1: A", "line 3: B"}},
		"dashes in a string":            {"data: |\n  ---\n---x: 1\nkind: A", []string{"line 4: A"}},
		"joined files with marks":       {"\uFEFFkind: A\n\uFEFF---\nkind: B", []string{"line 1: A", "line 3: B"}},
		"carriage returns alone":        {"# A\rkind: A\r---\rkind: B", []string{"line 2: A", "line 4: B"}},
		"JSON among comments":           {"# A\n{\"kind\": \"A\"}\n# end\n", []string{"line 2: A"}},
		"a JSON value below its key":    {"{\"items\":\n[{\"kind\":\n\"A\"}], \"kind\": \"List\"}", []string{"line 2: A"}},
		"a bare JSON list":              {"[\n{\"kind\": \"A\"}]", []string{"line 2: A"}},
		"JSON that breaks off":          {"{\"kind\": \"A\"}\n{\"kind\":", []string{"line 1: A", "line 2: the JSON is cut short"}},
		"flow YAML with a stray comma": {
			"{\n  kind: A,\n  a: [1],\n  b: [,\n}", []string{"line 4: not valid YAML: did not find expected node content"},
		},
		"flow YAML that lacks a comma": {
			"{\n  kind: A,\n  a: \"1\"\n  b: 2,\n}", []string{"line 4: not valid YAML: did not find expected ',' or '}'"},
		},
		"a list's kind in capitals": {"kind: LIST\nitems:\n- kind: A", []string{"line 3: A"}},
		"UTF-16 with no mark": {
			"k\x00i\x00", []string{"line 0: not text, or UTF-16 without a byte order mark: save it as UTF-8"},
		},
	} {
		if diff := cmp.Diff(test.want, read(test.text)); diff != "" {
			t.Errorf("%s (-want +got)\n%s", name, diff)
		}
	}
}

func TestALongListKeepsItsLines(t *testing.T) {
	const count = 600
	pad := strings.Repeat("x", 1000)
	for name, test := range map[string]struct {
		before, item, after string
		// line is that of the first item's kind.
		line int
	}{
		"as kubectl prints it":      {"apiVersion: v1\nitems:\n", "- kind: A\n  list:\n  - PAD\n", "kind: List\n", 3},
		"indented, with comments":   {"---\nkind: 'List'\nitems: # all\n\n", "  -\n    kind: A\n\n# PAD\n", "", 6},
		"typed, with no last break": {"items:\n", "- metadata: {}\n  text: |\n    - PAD\n", "kind: AList", 2},
		"with its kind in capitals": {"kind: LIST\nitems:\n", "- kind: A\n  text: PAD\n", "", 3},
		"in the flow style": {
			"{\n  items: [{\n", "    kind: \"A\",\n    text: \"PAD\",\n  }, {\n", "  }],\n  kind: \"List\",\n}\n", 3,
		},
		"a flow item inside another": {
			"{\n  items: [{\n", "    kind: A, list: [{text: PAD,\n  }, {\n    }]}, {\n", "  }],\n  kind: List,\n}\n", 3,
		},
		"an anchor that is shared": {"kind: List\nitems:\n- &a [1]\n", "- kind: A\n  PAD: *a\n", "", 4},
		"a dash inside a string":   {"kind: List\nitems:\n", "- kind: A\n  text: 'PAD\n- b'\n", "", 3},
		"a bracket at the margin":  {"kind: List\nitems:\n", "- kind: A\n  list: [PAD\n]\n", "", 3},
	} {
		text := test.before + strings.Repeat(strings.ReplaceAll(test.item, "PAD", pad), count) + test.after
		var want []string
		for i := range count {
			want = append(want, fmt.Sprintf("line %d: A", test.line+i*strings.Count(test.item, "\n")))
		}
		if diff := cmp.Diff(want, read(text)); diff != "" {
			t.Errorf("%s (-want +got)\n%.500s", name, diff)
		}
	}
}

func TestOnlyTheLastItemsOfAListCount(t *testing.T) {
	items := "items:\n" + strings.Repeat("- kind: A # "+strings.Repeat("x", 1000)+"\n", 600)
	for text, want := range map[string][]string{
		"kind: Inventory\n" + items:                    {"line 1: Inventory"},
		"kind: List\n" + items + "items:\n- kind: B\n": {"line 603: " + fmt.Sprintf(repeated, "items"), "line 604: B"},
	} {
		if diff := cmp.Diff(want, read(text)); diff != "" {
			t.Errorf("(-want +got)\n%.500s", diff)
		}
	}
}

func FuzzEveryLineIsInTheInput(f *testing.F) {
	f.Add("kind: List\nitems:\n- &a {kind: A, metadata: {}}\n- <<: *a\n---\n{\"kind\": \"B\"} [1]\n")
	f.Add("a: 'b\n---\nc: [d\n...\n\te")
	f.Fuzz(func(t *testing.T, text string) {
		inRange := func(p Problem) {
			if p.Line < 0 || p.Line > len(text)+1 {
				t.Errorf("line %d", p.Line)
			}
		}
		Reader{kept: new(tally), Fail: inRange, Warn: inRange, Visit: func(o Object) *Problem {
			return &Problem{Line: o.Field("metadata", "name").Line}
		}}.Read(strings.NewReader(text))
	})
}

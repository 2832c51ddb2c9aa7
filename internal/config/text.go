package config

import (
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// DecodeText returns UTF-8 with no byte order mark. A mark also selects UTF-16, which PowerShell writes.
func DecodeText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// slips are the usual causes of an error that a YAML parser words obscurely.
var slips = []struct {
	sign *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`\{\{[-. \w$]`), "if this is a template, check its rendered output"},
	{regexp.MustCompile("(?m)^```"), "take out the Markdown fence"},
	{regexp.MustCompile(`(?m)^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`\x{a0}`), NoBreakSpace},
	{regexp.MustCompile(`(?m)^\s*//`), "a comment starts with #, not //"},
}

// NoBreakSpace names a slip that may also leave valid YAML, with another meaning.
const NoBreakSpace = "the document has a no-break space, where a plain one may be meant"

// YAMLHint returns what to append to a YAML parser's error, or nothing. It never quotes the text, which may be a Secret.
func YAMLHint(text []byte) string {
	for _, slip := range slips {
		if slip.sign.Match(text) {
			return " (" + slip.hint + ")"
		}
	}
	return ""
}

// Package manifest reads Kubernetes objects out of YAML and JSON as people save them, and finds the
// line of any field.
package manifest

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/config"
)

// The limits. Input past one is refused as soon as that is seen.
const (
	MaxInputBytes = 64 << 20
	// MaxDocumentBytes also bounds what a document's aliases expand to.
	MaxDocumentBytes = 16 << 20
	MaxDepth         = 200
)

// Problem is something wrong with the input. Line is 0 if it is about the input as a whole.
type Problem struct {
	Line  int
	Cause string
}

// Reader says what to do with the contents of an input.
type Reader struct {
	// Visit is given whatever has a kind or metadata. Other documents, such as a chart's values, are passed over.
	Visit      func(Object) *Problem
	Fail, Warn func(Problem)
}

var (
	// marker cannot be content: YAML forbids it at the start of a line even inside a string.
	marker  = regexp.MustCompile(`(?m)^(?:(?:---|\.\.\.)(\s|$)|%YAML .*)`)
	newline = []byte("\n")
)

// Read cuts the input into documents first, so that a broken one does not hide those after it.
func (r Reader) Read(input io.Reader) {
	limited := &io.LimitedReader{R: input, N: MaxInputBytes + 1}
	text, err := io.ReadAll(config.DecodeText(limited))
	switch {
	case err != nil:
		r.Fail(Problem{Cause: err.Error()})
	case limited.N == 0:
		r.Fail(Problem{Cause: fmt.Sprintf("larger than the limit of %d MiB", MaxInputBytes>>20)})
	case bytes.IndexByte(text, 0) >= 0:
		r.Fail(Problem{Cause: "not text, or UTF-16 without a byte order mark: save it as UTF-8"})
	default:
		// Files that were joined with cat keep their byte order marks.
		text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "").Replace(string(text)))
		offset := 0
		for text := range bytes.SplitSeq(marker.ReplaceAll(text, []byte("\x00$1")), []byte{0}) {
			r.report(r.read(document{text, offset}))
			offset += bytes.Count(text, newline)
		}
	}
}

func (r Reader) report(problem *Problem) {
	if problem != nil {
		r.Fail(*problem)
	}
}

// document is the text between two markers, after offset lines.
type document struct {
	text   []byte
	offset int
}

func (d document) problem(line int, format string, args ...any) *Problem {
	return &Problem{d.offset + line, fmt.Sprintf(format, args...)}
}

const (
	tooDeep  = "nested deeper than the limit of %d levels"
	repeated = "the key %q is repeated, and only its last value counts"
)

func (r Reader) read(d document) *Problem {
	if len(d.text) > MaxDocumentBytes {
		return d.problem(1, "the document is larger than the limit of %d MiB", MaxDocumentBytes>>20)
	}
	values, notJSON := r.readJSON(d)
	if values > 0 {
		return notJSON
	}
	// What only starts like JSON may be YAML in its flow style. If it is neither, the parser that got further knows why.
	for _, part := range d.parts() {
		notYAML := r.readYAML(part)
		if notYAML == nil {
			continue
		}
		if notJSON != nil && notJSON.Line >= notYAML.Line {
			return notJSON
		}
		return notYAML
	}
	return nil
}

// walk visits the object, or the items of a list.
func (r Reader) walk(o Object) *Problem {
	switch form := o.value.Kind(); {
	case form == '[':
		r.WalkItems(o, metav1.TypeMeta{})
		return nil
	case form != '{' && form != 'n':
		return &Problem{o.Line, "expected an object, with apiVersion and kind"}
	case o.Kind == "" && o.Field("kind").value == nil && o.Field("metadata").value == nil:
		return nil
	}
	if problem := o.unmarshal(o.value, &o.TypeMeta); problem != nil {
		return problem
	}
	kind, isList := itemKind(o.Kind)
	if !isList || o.Field("items").value.Kind() != '[' {
		return r.Visit(o)
	}
	// The items of a typed list, as the API server sends it, do not say what they are.
	implied := metav1.TypeMeta{Kind: kind}
	if kind != "" {
		implied.APIVersion = o.APIVersion
	}
	r.WalkItems(o.Field("items"), implied)
	return nil
}

// itemKind returns the kind that a list implies for its items, which is none for a plain List.
func itemKind(list string) (kind string, isList bool) {
	if strings.EqualFold(list, "List") { // kubectl applies the items, however this is spelt.
		return "", true
	}
	return strings.CutSuffix(list, "List")
}

// WalkItems visits the objects in a list. A list of plain values is some other program's file.
func (r Reader) WalkItems(list Object, implied metav1.TypeMeta) {
	for item := range list.entries("") {
		if item.TypeMeta = implied; item.value.Kind() == '{' {
			r.report(r.walk(item))
		}
	}
}

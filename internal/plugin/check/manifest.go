package check

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/config"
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
	kept       *tally
}

var newline = []byte("\n")

// Read cuts the input into documents first, so that a broken one does not hide those after it.
func (r Reader) Read(input io.Reader) {
	if r.full(0) {
		return
	}
	text, err := io.ReadAll(io.LimitReader(config.DecodeText(input), MaxInputBytes+1))
	switch {
	case err != nil:
		r.report(&Problem{Cause: err.Error()})
	case len(text) > MaxInputBytes:
		r.report(&Problem{Cause: fmt.Sprintf("larger than the limit of %d MiB", MaxInputBytes>>20)})
	case bytes.IndexByte(text, 0) >= 0:
		r.report(&Problem{Cause: "not text, or UTF-16 without a byte order mark: save it as UTF-8"})
	default:
		documents := split(normalize(text))
		if len(documents) > maxDocuments {
			r.report(&Problem{Cause: fmt.Sprintf("more than the limit of %d documents", maxDocuments)})
			return
		}
		for _, d := range documents {
			if !r.full(d.offset + 1) {
				r.report(r.read(d))
			}
		}
	}
}

// normalize leaves one kind of line break, and no byte order mark. Files that were joined with cat keep theirs.
func normalize(text []byte) []byte {
	plain := bytes.NewBuffer(text[:0])
	_, _ = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "").WriteString(plain, string(text))
	return plain.Bytes()
}

// split stops once it has too many documents.
func split(text []byte) (documents []document) {
	rest, position := document{text: text}, 0
	for line := range bytes.Lines(text) {
		if size := markerSize(line); size > 0 && len(documents) < maxDocuments {
			documents = append(documents, document{rest.text[:position], rest.offset})
			rest, position = rest.from(position+size), -size
		}
		position += len(line)
	}
	return append(documents, rest)
}

// markerSize is 0 for a line of content. YAML forbids a marker at the start of a line even inside a string.
func markerSize(line []byte) int {
	if bytes.HasPrefix(line, []byte("%YAML ")) {
		return len(bytes.TrimSuffix(line, newline))
	}
	if end := bytes.IndexAny(line[:min(len(line), 4)], space); end >= 0 {
		line = line[:end]
	}
	if string(line) == "---" || string(line) == "..." {
		return len(line)
	}
	return 0
}

func (r Reader) report(problem *Problem) { r.tell(r.Fail, problem) }

func (r Reader) warn(problem *Problem) { r.tell(r.Warn, problem) }

func (r Reader) tell(to func(Problem), problem *Problem) {
	if problem != nil && !r.full(problem.Line) {
		r.kept.add(len(problem.Cause))
		to(*problem)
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
	repeated = "the key %.256q is repeated, and only its last value counts"
)

func (r Reader) read(d document) *Problem {
	values, notJSON := r.readJSON(d)
	if values > 0 {
		return notJSON
	}
	// What only starts like JSON may be YAML in its flow style. If it is neither, the parser that got further knows why.
	notYAML := r.readYAML(d)
	if notYAML != nil && notJSON != nil && notJSON.Line >= notYAML.Line {
		return notJSON
	}
	return notYAML
}

// walk visits the object, or the items of a list.
func (r Reader) walk(o Object) *Problem {
	switch form := o.value.Kind(); {
	case form == '[':
		r.walkItems(o, metav1.TypeMeta{})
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
	isList = isList && o.Field("items").value.Kind() == '['
	// A list inside another counts as an object, since each level reads all that it holds once more.
	if !isList || o.listed {
		maxValues := maxDocumentValues
		if o.Kind == "Template" {
			maxValues = maxDecodedValues // One that cannot be decoded would be judged without its parameters.
		}
		if problem := o.overLimit(maxValues); problem != nil {
			return problem
		}
	}
	if !isList {
		if o.Kind == "" {
			r.kept.add(0) // The caller lists what it passes over.
		}
		return r.Visit(o)
	}
	// The items of a typed list, as the API server sends it, do not say what they are.
	implied := metav1.TypeMeta{Kind: kind}
	if kind != "" {
		implied.APIVersion = o.APIVersion
	}
	r.walkItems(o.Field("items"), implied)
	return nil
}

// itemKind returns the kind that a list implies for its items, which is none for a plain List.
func itemKind(list string) (kind string, isList bool) {
	if strings.EqualFold(list, "List") { // kubectl applies the items, however this is spelt.
		return "", true
	}
	return strings.CutSuffix(list, "List")
}

// walkItems visits the objects in a list. A list of plain values is some other program's file.
func (r Reader) walkItems(list Object, implied metav1.TypeMeta) {
	for item := range list.entries("") {
		if item.TypeMeta, item.listed = implied, true; item.value.Kind() == '{' && !r.full(item.Line) {
			r.report(r.walk(item))
		}
	}
}

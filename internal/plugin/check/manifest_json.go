package check

import (
	"bytes"
	"errors"
	"io"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

const space = " \t\n\f"

// readJSON reads one value after another, as jq prints them, and counts them. The YAML parser cannot
// stand in, since it refuses some of JSON's escapes.
func (r Reader) readJSON(d document) (values int, _ *Problem) {
	for ; !r.full(d.offset + 1); values++ {
		d = d.skipComments()
		if len(d.text) == 0 || values == 0 && !startsAsJSON(d.text) {
			return values, nil
		}
		decoder := jsontext.NewDecoder(bytes.NewBuffer(d.text), lenient)
		// The search for a repeated key holds those of every mapping that is open.
		for open := int64(0); decoder.InputOffset() == 0 || decoder.StackDepth() > 0; {
			form, length := decoder.StackIndex(decoder.StackDepth())
			if decoder.PeekKind() == '}' {
				open -= length
			} else if form == '{' {
				open++
			}
			token, err := decoder.ReadToken()
			syntax, broken := errors.AsType[*jsontext.SyntacticError](err)
			switch end := int(decoder.InputOffset()); {
			case broken && !errors.Is(err, io.ErrUnexpectedEOF):
				return values, d.from(int(syntax.ByteOffset)).problem(1, "not valid JSON: %v", syntax.Err)
			case err != nil:
				return values, d.from(end).problem(1, "the JSON is cut short")
			case decoder.StackDepth() > MaxDepth:
				return values, d.from(end).problem(1, tooDeep, MaxDepth)
			case form == '{' && length%2 == 0 && len(token.String()) > maxKeyBytes:
				return values, d.from(end).problem(1, "a key is longer than the limit of %d KiB", maxKeyBytes>>10)
			case open > maxDocumentValues:
				return values, d.from(end).problem(1, "a mapping has more than the limit of %d keys and values", maxDocumentValues)
			}
		}
		value := d.text[:decoder.InputOffset()]
		_, err := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowInvalidUTF8(true)).ReadValue()
		if repeat, found := errors.AsType[*jsontext.SyntacticError](err); found {
			r.warn(d.from(int(repeat.ByteOffset)).problem(1, repeated, repeat.JSONPointer.LastToken()))
		}
		r.report(r.walk(Object{Line: d.offset + 1, value: value, offset: d.offset}))
		d = d.from(len(value))
	}
	return values, nil
}

// startsAsJSON is false of YAML's flow style where its first word has no quotes.
func startsAsJSON(text []byte) bool {
	inner := bytes.TrimLeft(text, "{["+space)
	return (text[0] == '{' || text[0] == '[') && (len(inner) == 0 || !unicode.IsLetter(rune(inner[0])))
}

func (d document) skipComments() document {
	rest := bytes.TrimLeft(d.text, space)
	for len(rest) > 0 && rest[0] == '#' {
		_, rest, _ = bytes.Cut(rest, newline)
		rest = bytes.TrimLeft(rest, space)
	}
	return d.from(len(d.text) - len(rest))
}

func (d document) from(position int) document {
	return document{d.text[position:], d.offset + bytes.Count(d.text[:position], newline)}
}

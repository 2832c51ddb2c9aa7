package check

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// Object is one Kubernetes object of any kind, or a field of one.
type Object struct {
	metav1.TypeMeta
	Line int

	value jsontext.Value
	// node has the lines of YAML. JSON is kept as it was written, and needs none.
	node *yaml.Node
	// offset is the number of lines before the YAML document, or before the JSON value.
	offset int
	listed bool
}

// detached returns the object to keep: without the rest of its input, or the lines of its fields, which
// take many times its size.
func (o Object) detached() Object {
	o.value, o.node = o.value.Clone(), nil
	return o
}

// overLimit leaves JSON's indentation out of the object's size.
func (o Object) overLimit(maxValues int) *Problem {
	if len(o.value) <= maxValues {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(o.value), lenient)
	for values, size := 0, 0; ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil
		}
		if token.Kind() != '}' && token.Kind() != ']' {
			values, size = values+1, size+len(token.String())
		}
		switch {
		case size > maxObjectBytes:
			return &Problem{o.Line, fmt.Sprintf("the object is larger than the limit of %d MiB", maxObjectBytes>>20)}
		case values > maxValues:
			return &Problem{o.Line, fmt.Sprintf("the object is larger than the limit of %d keys and values", maxValues)}
		}
	}
}

// Field returns what is at the path. If nothing is, it has the line of as much of the path as exists.
func (o Object) Field(path ...string) Object {
	for _, step := range path {
		field := Object{Line: o.Line}
		for last := range o.entries(step) {
			field = last
		}
		o = field
	}
	return o
}

// entries yields the values that have a key or an index, or all of them for "".
func (o Object) entries(only string) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(o.value), lenient)
		_, _ = decoder.ReadToken()
		for i, offset, counted := 0, o.offset, 0; ; i++ {
			step, keyEnd := strconv.Itoa(i), len(o.value)
			if o.value.Kind() == '{' {
				name, _ := decoder.ReadToken()
				step, keyEnd = name.String(), int(decoder.InputOffset())
			}
			// The value is valid, so an error only marks its end.
			value, err := decoder.ReadValue()
			if err != nil {
				return
			}
			if only != "" && step != only {
				continue
			}
			start := int(decoder.InputOffset()) - len(value)
			line := offset + 1 + bytes.Count(o.value[counted:min(keyEnd, start)], newline)
			offset, counted = offset+bytes.Count(o.value[counted:start], newline), start
			inner := Object{Line: max(line, o.Line), value: o.value[start:][:len(value)], offset: offset}
			if key, node := entry(o.node, step); node != nil {
				inner.Line, inner.node = o.offset+key.Line, node
			}
			if !yield(inner) {
				return
			}
		}
	}
}

// Decode fills a Go value as the API server would: by exact names, and with no change of type.
func (o Object) Decode(into any, options ...json.Options) *Problem {
	if problem := o.overLimit(maxDecodedValues); problem != nil {
		return problem
	}
	// This is kubectl's round trip, in which the last of two equal keys wins and 3.0 becomes 3.
	var fields map[string]any
	if err := kubejson.Unmarshal(o.value, &fields); err != nil {
		return &Problem{o.Line, err.Error()}
	}
	value, _ := kubejson.Marshal(fields)
	return o.unmarshal(value, into, options...)
}

var (
	foundWords = map[jsontext.Kind]string{
		'"': "a string", '0': "a number", 't': "a boolean", 'f': "a boolean", '{': "a mapping", '[': "a list",
	}
	wantedWords = map[reflect.Kind]string{
		reflect.String: "a string", reflect.Int32: "a whole number", reflect.Int64: "a whole number", reflect.Bool: "a boolean",
		reflect.Struct: "a mapping", reflect.Map: "a mapping", reflect.Slice: "a list",
	}
)

func (o Object) unmarshal(value []byte, into any, options ...json.Options) *Problem {
	wrong, failed := errors.AsType[*json.SemanticError](json.Unmarshal(value, into, append(options, lenient)...))
	if !failed {
		return nil
	}
	path := slices.Collect(wrong.JSONPointer.Tokens())
	problem := &Problem{o.Field(path...).Line, strings.Join(path, ".")}
	if wrong.Err != nil {
		problem.Cause += " is not valid: " + wrong.Err.Error()
		return problem
	}
	problem.Cause += " must be " + wantedWords[wrong.GoType.Kind()] + ", not " + foundWords[wrong.JSONKind]
	if wrong.GoType.Kind() == reflect.String && wrong.JSONKind != '{' && wrong.JSONKind != '[' {
		problem.Cause += ": put it in quotes"
	}
	return problem
}

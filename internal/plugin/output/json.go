package output

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"atmostone.io/atmostone/policy/runbook"
)

// JSON prints a report as one indented document. An empty list is [], never null.
func (p *Printer) JSON(report any) error {
	err := p.marshal(escaper{p.write, jsonEscape}, report)
	p.write("\n")
	return err
}

// YAML prints the same fields as JSON, in the same order. A tree of YAML is many times the size of its text, so a
// list is converted an item at a time.
func (p *Printer) YAML(report any) error {
	var document bytes.Buffer
	p.styles = map[string]yaml.Style{}
	if err := p.marshal(&document, report); err != nil {
		return err
	}
	decoder := jsontext.NewDecoder(&document, jsontext.AllowInvalidUTF8(true))
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() == '"' {
		name, _ := decoder.ReadValue()
		key := string(name)
		value, _ := decoder.ReadValue()
		var items []jsontext.Value
		if json.Unmarshal(value, &items) != nil || len(items) == 0 {
			err = p.yamlField(key, string(value), true)
		}
		for i, item := range items {
			err = cmp.Or(err, p.yamlField(key, "["+string(item)+"]", i == 0))
		}
	}
	return err
}

// yamlField takes a key and a value in JSON. Without the key's line, it goes on with a list.
func (p *Printer) yamlField(key, value string, withKey bool) error {
	var escaped, text strings.Builder
	var root yaml.Node
	fmt.Fprintf(escaper{func(text string) { escaped.WriteString(text) }, yamlEscape}, "{%s: %s}", key, value)
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := cmp.Or(yaml.Unmarshal([]byte(escaped.String()), &root), p.restyle(&root), encoder.Encode(&root),
		encoder.Close()); err != nil {
		return err
	}
	lines := text.String()
	if !withKey {
		_, lines, _ = strings.Cut(lines, "\n")
	}
	_, err := io.WriteString(escaper{p.write, yamlEscape}, lines)
	return err
}

// restyle turns JSON's style into YAML's. Unprintable text keeps its double quotes, in which an escape is
// valid, and so do the two strings that the encoder does not know to quote.
func (p *Printer) restyle(node *yaml.Node) error {
	if node.Tag != "!!str" {
		node.Style = 0
	} else if runbook.Printable(node.Value) == node.Value && node.Value != "<<" && node.Value != "=" {
		style, known := p.styles[node.Value]
		if node.Style = style; known {
			return nil
		}
		err := node.Encode(node.Value)
		p.styles[node.Value] = node.Style
		return err
	}
	for _, inner := range node.Content {
		if err := p.restyle(inner); err != nil {
			return err
		}
	}
	return nil
}

func (p *Printer) marshal(out io.Writer, report any) error {
	commands := json.MarshalToFunc(func(encoder *jsontext.Encoder, command runbook.Command) error {
		return json.MarshalEncode(encoder, command.With(p.connectionFlags...).String())
	})
	return json.MarshalWrite(out, report, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true),
		json.Deterministic(true), json.WithMarshalers(commands))
}

// escaper covers what JSON and YAML let stand and a terminal may obey, such as the one-byte CSI.
// The value of each string stays the same. Neither encoder ends a write inside a character.
type escaper struct {
	write  func(string)
	escape func(rune) string
}

func (e escaper) Write(text []byte) (int, error) {
	var escaped strings.Builder
	for _, r := range string(text) {
		if r == '\n' || unicode.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(e.escape(r))
		}
	}
	e.write(escaped.String())
	return len(text), nil
}

func jsonEscape(r rune) (escaped string) {
	for _, unit := range utf16.AppendRune(nil, r) {
		escaped += fmt.Sprintf(`\u%04x`, unit)
	}
	return escaped
}

// yamlEscape is Go's escape. YAML has no surrogate pairs.
func yamlEscape(r rune) string { return runbook.Printable(string(r)) }

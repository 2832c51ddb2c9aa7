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

// YAML prints the same fields as JSON, in the same order.
func (p *Printer) YAML(report any) error {
	var document bytes.Buffer
	var root yaml.Node
	err := p.marshal(escaper{func(text string) { document.WriteString(text) }, yamlEscape}, report)
	if err = cmp.Or(err, yaml.Unmarshal(document.Bytes(), &root), restyle(&root)); err != nil {
		return err
	}
	encoder := yaml.NewEncoder(escaper{p.write, yamlEscape})
	encoder.SetIndent(2)
	return cmp.Or(encoder.Encode(&root), encoder.Close())
}

// restyle turns JSON's style into YAML's. Unprintable text keeps its double quotes, in which an escape is
// valid, and so do the two strings that the encoder does not know to quote.
func restyle(node *yaml.Node) error {
	if node.Tag != "!!str" {
		node.Style = 0
	} else if runbook.Printable(node.Value) == node.Value && node.Value != "<<" && node.Value != "=" {
		return node.Encode(node.Value)
	}
	for _, inner := range node.Content {
		if err := restyle(inner); err != nil {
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

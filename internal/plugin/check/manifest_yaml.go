package check

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"atmostone.io/atmostone/internal/config"
)

var (
	errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	// tagDirective would have the parser copy its prefix into every tag.
	tagDirective = regexp.MustCompile(`%TAG[ \t]+!\S*[ \t]+\S{256}`)
)

const tooLarge = "the YAML document is larger than the limit of %d %s: split it with ---, or give it as JSON (kubectl get -o json)"

// readYAML parses for the limits, then as kubectl does for the values, and then for the lines, so as to
// hold one tree at a time. The two parsers differ on such things as an unquoted "yes".
func (r Reader) readYAML(d document) *Problem {
	if problem := d.tooLargeToParse(); problem != nil {
		return problem
	}
	node, err := parse(d.text)
	if err != nil {
		return d.invalid(d.lineOf(err), err)
	}
	if node == nil {
		return nil
	}
	line := node.Line
	if problem := (&inspection{document: d, warn: r.warn}).inspect(node, nil, 0); problem != nil {
		return problem
	}
	value, err := kubeyaml.YAMLToJSON(d.text)
	if err != nil {
		return d.invalid(line, err)
	}
	node, _ = parse(d.text)
	r.report(r.walk(Object{Line: d.offset + line, value: value, node: node, offset: d.offset}))
	return nil
}

func (d document) tooLargeToParse() *Problem {
	switch {
	case len(d.text) > MaxDocumentBytes:
		return d.problem(1, tooLarge, MaxDocumentBytes>>20, "MiB")
	case marks(d.text) > maxMarks:
		return d.problem(1, tooLarge, maxMarks, "punctuation marks")
	case tagDirective.Match(d.text):
		return d.problem(1, "a %%TAG directive's prefix is longer than the limit of 255 characters")
	}
	return nil
}

// parse returns nil for an empty document.
func parse(text []byte) (*yaml.Node, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil || len(root.Content) == 0 {
		return nil, err
	}
	return root.Content[0], nil
}

func (d document) invalid(line int, err error) *Problem {
	if strings.Contains(err.Error(), "exceeded max depth") {
		return d.problem(line, tooDeep, MaxDepth)
	}
	return d.problem(line, "not valid YAML: %s%s", errorPrefix.ReplaceAllString(err.Error(), ""), config.YAMLHint(d.text))
}

// lineOf looks for the fewest lines that give the same error, since the parser often names the start of the enclosing block.
func (d document) lineOf(err error) int {
	total := bytes.Count(bytes.TrimSuffix(d.text, newline), newline) + 1
	blanks := bytes.Repeat(newline, total+1) // An error that the cut causes must not name the real one's line.
	return sort.Search(total, func(lines int) bool {
		end := 0
		for range lines {
			end += bytes.IndexByte(d.text[end:], '\n') + 1
		}
		cut := io.MultiReader(bytes.NewReader(d.text[:end]), bytes.NewReader(blanks))
		again := yaml.NewDecoder(cut).Decode(new(yaml.Node))
		return again != nil && again.Error() == err.Error()
	})
}

// inspection applies the limits before anything expands an alias, and looks at the keys.
type inspection struct {
	document
	warn         func(*Problem)
	size, values int
}

// inspect is given the outermost alias that led to the node, if any did.
func (in *inspection) inspect(node, alias *yaml.Node, depth int) *Problem {
	if node.Kind == yaml.AliasNode {
		return in.inspect(node.Alias, cmp.Or(alias, node), depth)
	}
	in.size, in.values = in.size+jsonBytes(node.Value), in.values+1
	if in.size > MaxDocumentBytes || in.values > maxDocumentValues {
		return in.overLimit(alias)
	}
	if depth == MaxDepth && node.Kind != yaml.ScalarNode {
		return in.problem(cmp.Or(alias, node).Line, tooDeep, MaxDepth)
	}
	if node.Kind == yaml.MappingNode && alias == nil {
		seen, repeats := map[string]int{}, []*yaml.Node{}
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0]
			switch seen[key.Value]++; {
			case key.Kind == yaml.MappingNode && key.Line == node.Line && key.Column == node.Column+1:
				return in.problem(key.Line, "{{...}} is from a template that was not rendered: check the rendered output, or quote it")
			case len(key.Content) > 0:
				return in.problem(key.Line, "a key must be a string%s", config.YAMLHint(in.text))
			case seen[key.Value] > 1 && key.Tag != "!!merge":
				repeats = append(repeats, key)
			case strings.HasPrefix(key.Value, "\u00a0"):
				in.warn(in.problem(key.Line, config.NoBreakSpace))
			}
		}
		// Here the last value would hide a whole object.
		if depth == 0 && seen["apiVersion"] > 1 && seen["kind"] > 1 {
			return in.problem(repeats[0].Line, "a second %q in one document: is a --- missing?", repeats[0].Value)
		}
		for _, key := range repeats {
			in.warn(in.problem(key.Line, repeated, key.Value))
		}
	}
	for _, item := range node.Content {
		if problem := in.inspect(item, alias, depth+1); problem != nil {
			return problem
		}
	}
	return nil
}

func (in *inspection) overLimit(alias *yaml.Node) *Problem {
	limit, unit := maxDocumentValues, "keys and values"
	if in.size > MaxDocumentBytes {
		limit, unit = MaxDocumentBytes>>20, "MiB"
	}
	if alias != nil {
		return in.problem(alias.Line, "its aliases expand past the limit of %d %s", limit, unit)
	}
	return in.problem(1, tooLarge, limit, unit)
}

// entry finds a key or an index, through aliases and merge keys. An item is its own key.
func entry(node *yaml.Node, step string) (key, value *yaml.Node) {
	if node == nil {
		return nil, nil
	}
	node = cmp.Or(node.Alias, node)
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(node.Content) && node.Kind == yaml.SequenceNode {
		return node.Content[i], node.Content[i]
	}
	var merged []*yaml.Node
	for i := len(node.Content) - 2; i >= 0 && node.Kind == yaml.MappingNode; i -= 2 {
		switch key, value := node.Content[i], node.Content[i+1]; {
		case key.Value == step:
			return key, value
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		}
	}
	for _, source := range merged {
		if key, value := entry(source, step); value != nil {
			return key, value
		}
	}
	return nil, nil
}

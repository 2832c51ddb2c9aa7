package manifest

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"atmostone.io/atmostone/internal/config"
)

var errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// readYAML parses twice: once for the lines and the limits, and once as kubectl does, for the values.
// The two parsers differ on such things as an unquoted "yes".
func (r Reader) readYAML(d document) *Problem {
	invalid := func(line int, err error) *Problem {
		if strings.Contains(err.Error(), "exceeded max depth") {
			return d.problem(line, tooDeep, MaxDepth)
		}
		return d.problem(line, "not valid YAML: %s%s", errorPrefix.ReplaceAllString(err.Error(), ""), config.YAMLHint(d.text))
	}
	var root yaml.Node
	if err := yaml.Unmarshal(d.text, &root); err != nil {
		// The parser often names the start of the enclosing block, so this looks for the fewest lines that give the same error.
		ends := []int{0}
		for line := range bytes.Lines(d.text) {
			ends = append(ends, ends[len(ends)-1]+len(line))
		}
		blanks := bytes.Repeat(newline, len(ends)) // An error that the cut causes must not name the real one's line.
		return invalid(sort.Search(len(ends)-1, func(lines int) bool {
			again := yaml.Unmarshal(slices.Concat(d.text[:ends[lines]], blanks), new(yaml.Node))
			return again != nil && again.Error() == err.Error()
		}), err)
	}
	if len(root.Content) == 0 {
		return nil
	}
	node := root.Content[0]
	if problem := (&inspection{document: d, warn: r.Warn}).inspect(node, nil, 0); problem != nil {
		return problem
	}
	value, err := kubeyaml.YAMLToJSON(d.text)
	if err != nil {
		return invalid(node.Line, err)
	}
	r.report(r.walk(Object{Line: d.offset + node.Line, value: value, node: node, offset: d.offset}))
	return nil
}

// inspection applies the limits before anything expands an alias, and looks at the keys.
type inspection struct {
	document
	warn func(Problem)
	size int
}

// inspect is given the outermost alias that led to the node, if any did.
func (in *inspection) inspect(node, alias *yaml.Node, depth int) *Problem {
	if node.Kind == yaml.AliasNode {
		return in.inspect(node.Alias, cmp.Or(alias, node), depth)
	}
	if in.size += len(node.Value) + 1; in.size > MaxDocumentBytes {
		return in.problem(cmp.Or(alias, node).Line, "its aliases expand past the limit of %d MiB", MaxDocumentBytes>>20)
	}
	if depth == MaxDepth && node.Kind != yaml.ScalarNode {
		return in.problem(cmp.Or(alias, node).Line, tooDeep, MaxDepth)
	}
	if node.Kind == yaml.MappingNode && alias == nil {
		seen, repeats := map[string]int{}, []*yaml.Node{}
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0]
			switch seen[key.Value]++; {
			case len(key.Content) > 0:
				return in.problem(key.Line, "a key must be a string%s", config.YAMLHint(in.text))
			case seen[key.Value] > 1 && key.Tag != "!!merge":
				repeats = append(repeats, key)
			case strings.HasPrefix(key.Value, "\u00a0"):
				in.warn(*in.problem(key.Line, config.NoBreakSpace))
			}
		}
		// Here the last value would hide a whole object.
		if depth == 0 && seen["apiVersion"] > 1 && seen["kind"] > 1 {
			return in.problem(repeats[0].Line, "a second %q in one document: is a --- missing?", repeats[0].Value)
		}
		for _, key := range repeats {
			in.warn(*in.problem(key.Line, repeated, key.Value))
		}
	}
	for _, item := range node.Content {
		if problem := in.inspect(item, alias, depth+1); problem != nil {
			return problem
		}
	}
	return nil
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

package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"atmostone.io/atmostone/policy/runbook"
)

// value is a place in the file. Reading it as the wrong thing notes a fault and yields a zero value,
// so that one run reports every fault.
type value struct {
	node   *yaml.Node
	file   string
	path   string
	faults *[]error
}

func (v value) fail(format string, args ...any) {
	place := fmt.Sprintf("%s:%d:%d", v.file, v.node.Line, v.node.Column)
	if v.path != "" {
		place += ": " + v.path
	}
	*v.faults = append(*v.faults, fmt.Errorf("%s: %s", place, runbook.Printable(fmt.Sprintf(format, args...))))
}

// want notes that the value is not what belongs there.
func (v value) want(what string) {
	got := strconv.Quote(runbook.Excerpt(v.node.Value))
	switch {
	case v.node.Kind == yaml.MappingNode:
		got = "a map"
	case v.node.Kind == yaml.SequenceNode:
		got = "a list"
	case isNull(v.node):
		got = "nothing"
	}
	v.fail("want %s, got %s", what, got)
}

func (v value) child(node *yaml.Node, step string) value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	v.node, v.path = node, strings.TrimPrefix(v.path+step, ".")
	return v
}

func isNull(node *yaml.Node) bool {
	return node.IsZero() || node.ShortTag() == "!!null"
}

// fields maps each key that is allowed to what reads its value.
type fields map[string]func(value)

// fields reads a map. A key with no value, as when its lines are commented out, keeps its default.
func (v value) fields(known fields) {
	valid := strings.Join(slices.Sorted(maps.Keys(known)), ", ")
	if isNull(v.node) {
		return
	}
	if v.node.Kind != yaml.MappingNode {
		v.want("a map with the keys " + valid)
		return
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.child(pair[0], "")
		name := key.node.Value
		read, ok := known[name]
		switch field := v.child(pair[1], "."+name); {
		case !ok:
			key.fail("unknown key %q; the keys are %s", runbook.Excerpt(name), valid)
		case seen[name] != 0:
			key.fail("%s is already set on line %d", name, seen[name])
		case !isNull(field.node):
			read(field)
		}
		seen[name] = key.node.Line
	}
}

func each[T any](v value, read func(value) T) []T {
	if v.node.Kind != yaml.SequenceNode {
		v.want("a list")
		return nil
	}
	var items []T
	for i, node := range v.node.Content {
		items = append(items, read(v.child(node, fmt.Sprintf("[%d]", i))))
	}
	return items
}

// text reads a string that valid accepts. What describes such a string.
func (v value) text(what string, valid func(string) bool) string {
	if v.node.Kind != yaml.ScalarNode || isNull(v.node) || !valid(v.node.Value) {
		v.want(what)
		return ""
	}
	return v.node.Value
}

func (v value) boolean() (b bool) {
	if v.node.ShortTag() != "!!bool" || v.node.Decode(&b) != nil {
		v.want("true or false, without quotes")
	}
	return b
}

// choice reads the name of one of the choices.
func choice[T any](v value, choices []T) (chosen T) {
	var names []string
	for _, c := range choices {
		names = append(names, fmt.Sprint(c))
	}
	name := v.text("one of "+strings.Join(names, ", "), func(s string) bool { return slices.Contains(names, s) })
	if i := slices.Index(names, name); i >= 0 {
		chosen = choices[i]
	}
	return chosen
}

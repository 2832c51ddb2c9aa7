// Package config reads the configuration file, strictly: what it does not understand stops the start.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v3"

	"atmostone.io/atmostone/policy"
)

// maxBytes is what a ConfigMap can hold.
const maxBytes = 1 << 20

// Load reads the file at path. With no path it returns the defaults.
func Load(path string) (policy.Config, error) {
	if path == "" {
		return Default(), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return policy.Config{}, fmt.Errorf("reading the configuration: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return policy.Config{}, fmt.Errorf("reading the configuration: %w", err)
	}
	return Parse(path, data)
}

// Parse reads a configuration. The error has a line for each fault, which starts with name.
func Parse(name string, data []byte) (policy.Config, error) {
	if len(data) > maxBytes {
		return policy.Config{}, fmt.Errorf("%s: the configuration is larger than 1 MiB", name)
	}
	text, err := io.ReadAll(DecodeText(bytes.NewReader(data)))
	if err != nil {
		return policy.Config{}, fmt.Errorf("%s: %w", name, err)
	}
	root, err := onlyDocument(text)
	if err != nil {
		return policy.Config{}, fmt.Errorf("%s: %w", name, err)
	}
	var faults []error
	config := read(value{node: root, file: name, faults: &faults})
	if len(faults) == 0 {
		return config, nil
	}
	if bytes.ContainsRune(text, '\u00a0') {
		faults = append(faults, fmt.Errorf("%s: %s", name, NoBreakSpace))
	}
	return policy.Config{}, errors.Join(faults...)
}

// onlyDocument returns the one document that is not empty, or an empty node.
func onlyDocument(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	found := &yaml.Node{}
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, fmt.Errorf("%w%s", err, YAMLHint(text))
		}
		if len(document.Content) == 0 || isNull(document.Content[0]) {
			continue
		}
		if !isNull(found) {
			return nil, fmt.Errorf("line %d: a second YAML document; the configuration is one document", document.Content[0].Line)
		}
		found = document.Content[0]
	}
}

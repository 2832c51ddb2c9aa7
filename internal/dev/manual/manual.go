// Package manual gives tests the code blocks of the docs, so that what is tested is what is printed.
package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"atmostone.io/atmostone/internal/dev/programs"
)

// Page is a path from the checkout's root.
type Page string

const (
	LostDisk  Page = "docs/runbooks/lost-disk.md"
	LostNode  Page = "docs/runbooks/lost-node.md"
	Stuck     Page = "docs/runbooks/stuck.md"
	GuardDown Page = "docs/runbooks/guard-down.md"
	Recipes   Page = "docs/recipes.md"
	Changelog Page = "CHANGELOG.md"
)

// Blocks returns those in one language that follow some words of the page, of which there must be at least one.
func (p Page) Blocks(language, after string) (blocks []string, err error) {
	root, err := programs.Root()
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(root, string(p)))
	if err != nil {
		return nil, err
	}
	_, rest, _ := strings.Cut(string(text), after)
	for _, found := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(rest, -1) {
		blocks = append(blocks, found[1])
	}
	if blocks == nil {
		return nil, fmt.Errorf("%s has no %s after %q", p, language, after)
	}
	return blocks, nil
}

// Block returns the first under a heading.
func (p Page) Block(language, heading string) (string, error) {
	blocks, err := p.Blocks(language, "# "+heading+"\n")
	if err != nil {
		return "", err
	}
	return blocks[0], nil
}

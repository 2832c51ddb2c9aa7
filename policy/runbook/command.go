package runbook

import (
	"slices"
	"strings"
)

// Command is one line to paste. It becomes text last, so that the plugin can add flags and check rights.
type Command struct {
	// Args are kubectl's. Verbatim is the whole line of anything else.
	Args     []string
	Verbatim string
	// Into takes this one's output as further arguments.
	Into *Command
	// Needs is the right without which it is sure to fail, if there is one.
	Needs Right
}

// Right is what RBAC must grant for one request.
type Right struct {
	Verb string `json:"verb"`
	// Resource has its group, as on kubectl's command line.
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

func (r Right) String() string {
	resource, _, _ := strings.Cut(r.Resource, ".")
	return r.Verb + " " + resource
}

// Kubectl returns a kubectl command. The namespace may be empty.
func Kubectl(namespace string, args ...string) Command {
	if namespace != "" {
		args = append([]string{"-n", namespace}, args...)
	}
	return Command{Args: args}
}

// Verbatim returns a line that is not kubectl's. Whatever it has from the cluster must be quoted already.
func Verbatim(line string) Command { return Command{Verbatim: line} }

func (c Command) Needing(right Right) Command {
	c.Needs = right
	return c
}

// With adds flags to each kubectl in the command.
func (c Command) With(flags ...string) Command {
	if c.Args = slices.Concat(c.Args, flags); c.Into != nil {
		c.Into = new(c.Into.With(flags...))
	}
	return c
}

// String writes the command for a POSIX shell.
func (c Command) String() string {
	if c.Verbatim != "" {
		return c.Verbatim
	}
	words := []string{"kubectl"}
	for _, arg := range c.Args {
		words = append(words, Quote(arg))
	}
	if c.Into != nil {
		words = append(words, "| xargs", c.Into.String())
	}
	return strings.Join(words, " ")
}

func (c Command) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// Quote makes s one word that a POSIX shell takes literally.
func Quote(s string) string {
	// zsh expands a word that starts with "=".
	if s != "" && s[0] != '=' && !strings.ContainsFunc(s, special) {
		return s
	}
	return "'" + strings.ReplaceAll(Printable(s), "'", `'\''`) + "'"
}

func special(r rune) bool {
	plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !plain && !strings.ContainsRune("-_./:=,@%+", r)
}

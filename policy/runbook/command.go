package runbook

import "strings"

// Kubectl returns a kubectl command line for a POSIX shell. The namespace may be empty.
func Kubectl(namespace string, args ...string) string {
	words := []string{"kubectl"}
	if namespace != "" {
		words = append(words, "-n", Quote(namespace))
	}
	for _, arg := range args {
		words = append(words, Quote(arg))
	}
	return strings.Join(words, " ")
}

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

package registration

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// expr is a CEL expression that needs no parentheses around it.
type expr string

const (
	always expr = "true"
	never  expr = "false"
)

// cel formats an expression. Text from the configuration must go through literal.
func cel(format string, args ...expr) expr {
	operands := make([]any, len(args))
	for i, arg := range args {
		operands[i] = arg
	}
	return expr(fmt.Sprintf(format, operands...))
}

// literal quotes text. Every escape that Go writes for valid UTF-8 means the same in CEL.
func literal(s string) expr {
	return expr(strconv.QuoteToASCII(s))
}

// and evaluates from the left and stops early, so its cheapest and rarest term comes first.
func and(terms ...expr) expr { return join(terms, " && ", always, never) }

func or(terms ...expr) expr { return join(terms, " || ", never, always) }

// join folds constants, so that an entry that can never match is known and can be left out.
func join(terms []expr, operator string, neutral, decisive expr) expr {
	var kept []string
	for _, term := range terms {
		if term == decisive {
			return decisive
		}
		if term != neutral {
			kept = append(kept, string(term))
		}
	}
	switch len(kept) {
	case 0:
		return neutral
	case 1:
		return expr(kept[0])
	}
	return expr("(" + strings.Join(kept, operator) + ")")
}

func not(e expr) expr {
	switch e {
	case always:
		return never
	case never:
		return always
	default:
		return cel("!(%s)", e)
	}
}

func oneOf(e expr, values []string) expr {
	if len(values) == 0 {
		return never
	}
	var literals []string
	for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
		literals = append(literals, string(literal(value)))
	}
	return cel("%s in [%s]", e, expr(strings.Join(literals, ", ")))
}

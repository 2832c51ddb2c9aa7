package registration

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// expr is a CEL expression that needs no parentheses beside && or ||.
type expr string

const (
	always expr = "true"
	never  expr = "false"
)

// lineWidth is where conditions are broken into lines, for the people who review them.
const lineWidth = 200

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
func and(terms ...expr) expr {
	kept := fold(terms, always, never)
	text := kept[0]
	for _, term := range kept[1:] {
		if lastLine := text[strings.LastIndex(text, "\n")+1:]; len(lastLine)+len(term) > lineWidth {
			text += " &&\n" + term
		} else {
			text += " && " + term
		}
	}
	return expr(text)
}

func or(terms ...expr) expr {
	kept := fold(terms, never, always)
	if len(kept) == 1 {
		return expr(kept[0])
	}
	if line := strings.Join(kept, " || "); len(line) <= lineWidth {
		return expr("(" + line + ")")
	}
	for i, term := range kept {
		kept[i] = strings.ReplaceAll(term, "\n", "\n ")
	}
	return expr("(" + strings.Join(kept, "\n|| ") + ")")
}

// fold drops constants and empty terms, so that a webhook that can never match is known and can be left out. One term always remains.
func fold(terms []expr, neutral, decisive expr) (kept []string) {
	for _, term := range terms {
		if term == decisive {
			return []string{string(decisive)}
		}
		if term != neutral && term != "" {
			kept = append(kept, string(term))
		}
	}
	if len(kept) == 0 {
		return []string{string(neutral)}
	}
	return kept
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

// let defines a variable for the body. Match conditions have none, so a list of one stands in.
func let(variable, value, body expr) expr {
	return cel("[%s].exists(%s,\n%s)", value, variable, body)
}

func onlyIf(setting bool) expr {
	if setting {
		return always
	}
	return never
}

func oneOf[Text ~string](e expr, values []Text) expr {
	switch values = slices.Compact(slices.Sorted(slices.Values(values))); len(values) {
	case 0:
		return never
	case 1:
		return cel("%s == %s", e, literal(string(values[0])))
	default:
		return cel("%s in %s", e, list(values))
	}
}

func list[Text ~string](values []Text) expr {
	var literals []string
	for _, value := range values {
		literals = append(literals, string(literal(string(value))))
	}
	return expr("[" + strings.Join(literals, ", ") + "]")
}

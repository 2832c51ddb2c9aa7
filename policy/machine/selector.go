package machine

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Selector picks a machine's series in Prometheus, such as ipmi_chassis_power_state{node="${node}"}.
// Its variables stand inside the values of its matchers, so that whatever fills them stays text.
type Selector string

const (
	matcherForm = `([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*")`
)

var (
	matcher      = regexp.MustCompile(matcherForm)
	selectorForm = regexp.MustCompile(`^(?:[a-zA-Z_:][\w:]*)?\s*\{\s*` + matcherForm + `(?:\s*,\s*` + matcherForm + `)*\s*,?\s*\}$`)
	variable     = regexp.MustCompile(`\$\{[^}]*\}?`)

	variables = map[string]func(*corev1.Node) string{
		"${node}":       func(n *corev1.Node) string { return n.Name },
		"${instanceID}": func(n *corev1.Node) string { return n.Spec.ProviderID[strings.LastIndex(n.Spec.ProviderID, "/")+1:] },
		"${systemUUID}": func(n *corev1.Node) string { return n.Status.NodeInfo.SystemUUID },
	}
)

// Check says what is wrong with the selector.
func (s Selector) Check() error {
	if !selectorForm.MatchString(string(s)) {
		return errors.New(`want a plain selector with its values in double quotes, such as ipmi_chassis_power_state{node="${node}"}`)
	}
	var picksOne bool
	for _, parts := range matcher.FindAllStringSubmatch(string(s), -1) {
		label, operator := parts[1], parts[2]
		value, err := strconv.Unquote(parts[3])
		if err != nil {
			return fmt.Errorf("the value of %s is not a valid string: write a backslash twice", label)
		}
		for _, name := range variable.FindAllString(value, -1) {
			if variables[name] == nil {
				return fmt.Errorf("unknown variable %s; the variables are ${node}, ${instanceID} and ${systemUUID}", name)
			}
			picksOne = picksOne || operator[0] == '='
		}
		if _, err := regexp.Compile(variable.ReplaceAllString(value, "x")); err != nil && isPattern(operator) {
			return fmt.Errorf("the value of %s: %w", label, err)
		}
	}
	if !picksOne {
		return errors.New("it would match every machine: match a label against ${node}, ${instanceID} or ${systemUUID}")
	}
	return nil
}

// For fills in a node. It returns false if the node lacks a value, since an empty one matches other machines' series.
func (s Selector) For(node *corev1.Node) (filled string, complete bool) {
	complete = true
	filled = matcher.ReplaceAllStringFunc(string(s), func(text string) string {
		parts := matcher.FindStringSubmatch(text)
		value, _ := strconv.Unquote(parts[3])
		return parts[1] + parts[2] + strconv.Quote(variable.ReplaceAllStringFunc(value, func(name string) (text string) {
			if read := variables[name]; read != nil {
				text = read(node)
			}
			if complete = complete && text != ""; isPattern(parts[2]) {
				return regexp.QuoteMeta(text)
			}
			return text
		}))
	})
	return filled, complete
}

func isPattern(operator string) bool { return strings.HasSuffix(operator, "~") }

package scan

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
)

// Need says whether a tool wants anything of the guard's configuration.
type Need string

const (
	// Nothing means that the tool works with the configuration as it is.
	Nothing Need = "nothing"
	// Required means that the guard would get in its way, or misjudge it. It counts as a finding.
	Required Need = "required"
	// Optional means that it depends on how the tool is used, or on a risk that is yours to take.
	Optional Need = "optional"
)

// Tool is an installed program that forces, deletes or taints.
type Tool struct {
	Name string `json:"name"`
	// Account is the user name by which it was recognised.
	Account string `json:"account"`
	Need    Need   `json:"need"`
	Setting string `json:"setting"`
}

func (in *inspector) account(account *metav1.PartialObjectMetadata) {
	user := policy.AccountPrefix + account.Namespace + ":" + account.Name
	for _, tool := range config.Tools() {
		if !recognises(tool, account.Name) {
			continue
		}
		if tool.Scan.Optional != "" {
			in.addTool(tool, user, Optional, tool.Scan.Optional)
		} else if need, setting := advise(in.config, tool, user); setting != "" {
			in.addTool(tool, user, need, setting)
		}
	}
}

// managers adds the tools that left an annotation on the Nodes. They run in another cluster.
func (in *inspector) managers() {
	for _, tool := range config.Tools() {
		if in.nodeAnnotations[tool.Scan.NodeAnnotation] && !slices.ContainsFunc(in.report.Tools, func(t Tool) bool {
			return t.Name == tool.Scan.Unless
		}) {
			need, setting := advise(in.config, tool, tool.Users[0])
			in.addTool(tool, tool.Users[0], need, setting)
		}
	}
}

func (in *inspector) addTool(tool config.Tool, user string, need Need, setting string) {
	in.report.Tools = append(in.report.Tools, Tool{Name: cmp.Or(tool.Preset, tool.Name), Account: user, Need: need, Setting: setting})
}

func recognises(tool config.Tool, account string) (found bool) {
	patterns := tool.Scan.Accounts
	if patterns == nil {
		patterns = tool.Accounts
	}
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern[strings.LastIndex(pattern, ":")+1:], "!")
		if matches, _ := path.Match(pattern, account); matches {
			found = !negated
		}
	}
	return found
}

// advise returns no setting for a tool of which there is nothing to say.
func advise(settings policy.Config, tool config.Tool, user string) (need Need, setting string) {
	switch wanted, is := cmp.Or(tool.CountsAs, tool.Needs), settings.Caller(user); {
	case tool.Trust != nil:
		need, setting = adviseTrust(settings, tool, user)
	case wanted == config.IsPerson && is == policy.Person:
		return Nothing, "none: it counts as a person"
	case wanted == config.IsPerson:
		need, setting = Required, fmt.Sprintf("extraPeople: [%q]", user)
	case wanted == config.IsAutomation && is == policy.Automation:
		return Nothing, "none: it counts as automation"
	case wanted == config.IsAutomation:
		need, setting = Required, fmt.Sprintf("extraAutomation: [%q]", user)
	case tool.Scan.None != "":
		return Nothing, "none: " + tool.Scan.None
	}
	if need == Required && (tool.Scan.If != "" || tool.Trust != nil && !tool.Default) {
		return Optional, setting + ", if " + cmp.Or(tool.Scan.If, "it may force with no proof that the machine is off")
	}
	return need, setting
}

func adviseTrust(settings policy.Config, tool config.Tool, user string) (Need, string) {
	states := tool.TrustedStates()
	if tool.TrustedAnywhere() {
		states = []machine.NodeState{machine.Ready, machine.NotReady, machine.Unreachable}
	}
	switch {
	case !slices.ContainsFunc(states, func(state machine.NodeState) bool { return !settings.Trusts(user, state) }):
		return Nothing, "none: it is trusted"
	case tool.Preset != "" && (tool.OwnersNeedPreset || slices.Contains(tool.UserNames(), user)):
		return Required, fmt.Sprintf("presets: {%s: true}", tool.Preset)
	}
	return Required, fmt.Sprintf("trusted: [{user: %q, nodeStates: [%s]}]", user, strings.Join(tool.Trust, ", "))
}

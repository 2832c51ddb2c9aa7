package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
	"atmostone.io/atmostone/webhook/registration"
)

// apiVerbs are those behind kubectl's verbs, and the plugin's.
var apiVerbs = map[string]string{
	"get": "get", "describe": "get", "explain": "get", "create": "create", "delete": "delete",
	"patch": "patch", "annotate": "patch", "edit": "patch", "ack": "patch", "release": "patch",
	"label": "patch", "restore": "patch", "purge": "patch",
}

// rightsFor reads the commands themselves, since many are worded by the rules.
func (d *draft) rightsFor(steps ...runbook.Step) (rights []kube.Right) {
	for _, step := range steps {
		for _, line := range step.Commands {
			for command := range strings.SplitSeq(line, policy.Pipe) {
				if r, ok := d.rightFor(strings.Fields(command)); ok && !slices.Contains(rights, r) {
					rights = append(rights, r)
				}
			}
		}
	}
	return rights
}

func (d *draft) rightFor(words []string) (r kube.Right, ok bool) {
	if i := slices.Index(words, "-n"); i >= 0 {
		r.Namespace, words = words[i+1], slices.Concat(words[:i], words[i+2:])
	}
	if words[0] != "kubectl" {
		return kube.Right{}, false
	}
	if words = words[1:]; words[0] == "atmostone" {
		words = words[1:]
	}
	switch words[0] {
	case "doctor":
		return kube.Right{Verb: "get", Resource: schema.ParseGroupResource("validatingwebhookconfigurations.admissionregistration.k8s.io"), Name: registration.Name}, true
	case "history":
		return kube.Right{Verb: "update", Resource: kinds.ConfigMap.Resource().GroupResource(), Namespace: registration.CanaryNamespace(d.guard.Client()), Name: history.Name}, true
	}
	word, name, slashed := strings.Cut(words[1], "/")
	if !slashed && len(words) > 2 && !strings.HasPrefix(words[2], "-") {
		name = words[2]
	}
	if r.Verb, r.Name = apiVerbs[words[0]], name; r.Verb == "get" && name == "" {
		r.Verb = "list"
	}
	r.Resource = schema.ParseGroupResource("apiservices.apiregistration.k8s.io")
	if kind, err := append(kube.Kinds{kinds.Postgres}, Kinds...).Find(word); err == nil {
		r.Resource = kind.Resource().GroupResource()
	} else if word != r.Resource.Resource {
		return kube.Right{}, false
	}
	return r, r.Verb != ""
}

// finishSteps marks those that the user may not take. Whom to ask comes before the overrides, which are
// often all that such a user could do alone.
func (d *draft) finishSteps() {
	var marked bool
	for _, steps := range [][]runbook.Step{d.Steps, d.overrides} {
		for i, step := range steps {
			if lacks := slices.DeleteFunc(d.rightsFor(step), func(r kube.Right) bool { return !slices.Contains(d.lacks, r) }); len(lacks) > 0 {
				steps[i].Text, marked = "(You may not "+lacks[len(lacks)-1].String()+".) "+step.Text, true
			}
		}
	}
	if marked {
		d.advise("For a step that you may not take, ask: " + d.contact())
	}
	d.Steps = append(d.Steps, d.overrides...)
}

// contact is also at the end of each denial, for a user who may not read the configuration.
func (d *draft) contact() string {
	for _, what := range slices.Sorted(maps.Keys(d.replies)) {
		if outcome, lines, _ := d.replies[what].Verdict(); refuses(outcome) {
			if contact, ok := strings.CutPrefix(lines[len(lines)-1], "For help: "); ok {
				return contact
			}
		}
	}
	return runbook.Excerpt(cmp.Or(d.config.Contact, "whoever administers the cluster"))
}

package registration

import (
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"atmostone.io/atmostone/policy/kinds"
)

type operations []registrationv1.OperationType

var (
	onCreate = operations{registrationv1.Create}
	onUpdate = operations{registrationv1.Update}
	onDelete = operations{registrationv1.Delete}
	onWrite  = operations{registrationv1.Create, registrationv1.Update}
)

// requests are those of some operations on some resources.
type requests struct {
	operations operations
	resources  []schema.GroupResource
	// kinds tell them from other requests of the same operations.
	kinds []string
}

// of matches a kind and its subresources. A status subresource can change labels, annotations and finalizers too.
func (o operations) of(kind *kinds.Kind, subresources ...string) requests {
	return requests{operations: o}.and(kind, subresources...)
}

func (r requests) and(kind *kinds.Kind, subresources ...string) requests {
	r.kinds = append(r.kinds, kind.Name)
	r = r.andResource(kind.Resource().Group, kind.Plural)
	for _, subresource := range subresources {
		r = r.andResource(kind.Resource().Group, kind.Plural+"/"+subresource)
	}
	return r
}

func (r requests) andResource(group, resource string) requests {
	r.resources = append(r.resources, schema.GroupResource{Group: group, Resource: resource})
	return r
}

// among tells the requests from those of the other matches, so that no condition reads the fields of another kind.
func (r requests) among(matches []match) expr {
	var operation, kind expr
	for _, other := range matches {
		if !slices.Equal(other.on.operations, r.operations) {
			operation = oneOf("request.operation", r.operations)
		}
		if sets.New(r.operations...).HasAny(other.on.operations...) && !slices.Equal(other.on.kinds, r.kinds) {
			kind = oneOf("request.kind.kind", r.kinds)
		}
	}
	return and(operation, kind)
}

// rulesFor returns one rule for each API group and set of operations. A subresource shares its parent's rule, since it has
// no other operation than its own. A rule matches every version, so that an operator's new API needs no new release.
func rulesFor(all []requests) (rules []registrationv1.RuleWithOperations) {
	parent := func(resource schema.GroupResource) schema.GroupResource {
		resource.Resource, _, _ = strings.Cut(resource.Resource, "/")
		return resource
	}
	var resources []schema.GroupResource
	taken := map[schema.GroupResource]operations{}
	for _, r := range all {
		for _, resource := range r.resources {
			if !slices.Contains(resources, resource) {
				resources = append(resources, resource)
			}
			taken[parent(resource)] = sets.List(sets.New(taken[parent(resource)]...).Insert(r.operations...))
		}
	}
	for _, resource := range resources {
		wanted := taken[parent(resource)]
		i := slices.IndexFunc(rules, func(rule registrationv1.RuleWithOperations) bool {
			return rule.APIGroups[0] == resource.Group && slices.Equal(rule.Operations, wanted)
		})
		if i < 0 {
			rule := registrationv1.Rule{APIGroups: []string{resource.Group}, APIVersions: []string{"*"}}
			rule.Scope = new(registrationv1.AllScopes)
			i, rules = len(rules), append(rules, registrationv1.RuleWithOperations{Operations: wanted, Rule: rule})
		}
		rules[i].Resources = append(rules[i].Resources, resource.Resource)
	}
	return rules
}

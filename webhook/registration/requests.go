package registration

import (
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"atmostone.io/atmostone/policy/kinds"
)

const (
	create = registrationv1.Create
	update = registrationv1.Update
	remove = registrationv1.Delete
)

// requests are those of one operation on some resources.
type requests struct {
	operation registrationv1.OperationType
	// kind tells them from other requests of the same operation.
	kind      string
	resources []schema.GroupResource
}

// on matches a kind and its subresources. A status subresource can change labels, annotations and finalizers too.
func on(operation registrationv1.OperationType, kind *kinds.Kind, subresources ...string) requests {
	r := requests{operation: operation, kind: kind.Name}.with(kind.Resource().Group, kind.Plural)
	for _, subresource := range subresources {
		r = r.with(kind.Resource().Group, kind.Plural+"/"+subresource)
	}
	return r
}

func (r requests) with(group, resource string) requests {
	r.resources = append(r.resources, schema.GroupResource{Group: group, Resource: resource})
	return r
}

// among tells the requests from those of the other matches, so that no condition reads the fields of another kind.
func (r requests) among(matches []match) expr {
	var operation, kind expr
	for _, other := range matches {
		if other.on.operation != r.operation {
			operation = cel("request.operation == %s", literal(string(r.operation)))
		} else if other.on.kind != r.kind {
			kind = cel("request.kind.kind == %s", literal(r.kind))
		}
	}
	return and(operation, kind)
}

// addTo keeps one rule for each operation and group. It matches every version, so that an operator's new API needs no new release.
func (r requests) addTo(rules []registrationv1.RuleWithOperations) []registrationv1.RuleWithOperations {
	for _, resource := range r.resources {
		i := slices.IndexFunc(rules, func(rule registrationv1.RuleWithOperations) bool {
			return rule.Operations[0] == r.operation && rule.APIGroups[0] == resource.Group
		})
		if i < 0 {
			i, rules = len(rules), append(rules, registrationv1.RuleWithOperations{
				Operations: []registrationv1.OperationType{r.operation},
				Rule:       registrationv1.Rule{APIGroups: []string{resource.Group}, APIVersions: []string{"*"}, Scope: new(registrationv1.AllScopes)},
			})
		}
		if !slices.Contains(rules[i].Resources, resource.Resource) {
			rules[i].Resources = append(rules[i].Resources, resource.Resource)
		}
	}
	return rules
}

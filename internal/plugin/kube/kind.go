package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

// Kinds are the types that a verb takes.
type Kinds []*kinds.Kind

// Find returns the kind that a word on the command line stands for.
func (choices Kinds) Find(word string) (*kinds.Kind, error) {
	var words []string
	for _, kind := range choices {
		singular, group := strings.ToLower(kind.Name), "."+kind.Resource().Group
		if slices.Contains(append([]string{singular, kind.Plural, singular + group, kind.Plural + group}, kind.Words...),
			strings.ToLower(word)) {
			return kind, nil
		}
		words = append(words, kind.String())
	}
	return nil, fmt.Errorf("%q is not a type that this verb takes: %s", word, strings.Join(words, ", "))
}

// Target is an object as the command line names it.
type Target struct {
	Kind *kinds.Kind
	Name string
}

// Parse reads "TYPE/NAME ..." or "TYPE NAME ...". Where there is one kind, a bare name will do.
func (choices Kinds) Parse(args []string) ([]Target, error) {
	var common *kinds.Kind
	switch {
	case len(args) > 1 && !strings.Contains(args[0], "/"):
		var err error
		if common, err = choices.Find(args[0]); err != nil {
			return nil, err
		}
		args = args[1:]
	case len(choices) == 1:
		common = choices[0]
	}
	if len(args) == 0 {
		return nil, errors.New("name an object, as " + choices[0].String() + "/NAME")
	}
	var targets []Target
	for _, arg := range args {
		target := Target{Kind: common, Name: arg}
		if word, name, ok := strings.Cut(arg, "/"); ok {
			kind, err := choices.Find(word)
			if err != nil {
				return nil, err
			}
			target = Target{Kind: kind, Name: name}
		}
		if target.Kind == nil || target.Name == "" || strings.Contains(target.Name, "/") {
			return nil, fmt.Errorf("%q is not of the form TYPE/NAME, such as %s/NAME", arg, choices[0])
		}
		targets = append(targets, target)
	}
	return targets, nil
}

func (choices Kinds) ParseOne(args []string) (Target, error) {
	targets, err := choices.Parse(args)
	if err != nil {
		return Target{}, err
	}
	if len(targets) > 1 {
		return Target{}, fmt.Errorf("name one object, not %d", len(targets))
	}
	return targets[0], nil
}

// Objects returns the client for a kind, in a namespace if the kind has them.
func (s *Session) Objects(kind *kinds.Kind, namespace string) dynamic.ResourceInterface {
	return s.Dynamic.Resource(kind.Resource()).Namespace(scope(kind, namespace))
}

// Headers is [Session.Objects] for the metadata alone.
func (s *Session) Headers(kind *kinds.Kind, namespace string) metadata.ResourceInterface {
	return s.Metadata.Resource(kind.Resource()).Namespace(scope(kind, namespace))
}

func scope(kind *kinds.Kind, namespace string) string {
	if kind.Namespaced {
		return namespace
	}
	return metav1.NamespaceNone
}

// DataOwnerFor returns the entry that would list an owner's kind, if the API server serves that kind.
func (s *Session) DataOwnerFor(owner metav1.OwnerReference) (disks.Owner, bool) {
	served, err := s.Client.Discovery().ServerResourcesForGroupVersion(owner.APIVersion)
	if err != nil {
		return disks.Owner{}, false
	}
	for _, r := range served.APIResources {
		if r.Kind == owner.Kind && r.Namespaced && !strings.Contains(r.Name, "/") {
			group, _, _ := strings.Cut(owner.APIVersion, "/")
			return disks.Owner{Resource: r.Name + "." + group, Kind: owner.Kind}, true
		}
	}
	return disks.Owner{}, false
}

// Get reads the target, in the session's namespace.
func (s *Session) Get(ctx context.Context, target Target) (metav1.Object, error) {
	raw, err := s.Objects(target.Kind, s.Namespace).Get(ctx, target.Name, metav1.GetOptions{})
	switch {
	case err == nil:
		return target.Kind.Typed(raw)
	case target.Kind.Namespaced:
		return nil, fmt.Errorf("in namespace %s: %w", s.Namespace, err)
	}
	return nil, err
}

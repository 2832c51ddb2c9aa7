// Package check judges manifests with no cluster: what would the guard say if a person created them?
package check

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

// judged are the kinds that a rule judges, or reads, on a create.
var judged = []*kinds.Kind{kinds.Pod, kinds.Namespace, kinds.Set, kinds.KruiseSet, kinds.Postgres}

// Checker reads manifests, and then judges them together, since one may bear on another.
type Checker struct {
	Config policy.Config
	// Namespace is that of an object that names none.
	Namespace string
	// Exclude has patterns for the ends of paths that are not to be read.
	Exclude []string
	// Recursive reads the folders in a folder too.
	Recursive bool

	report  Report
	kept    tally
	pending []pending
	named   map[policy.Query]*stored

	rollouts  []rollout
	oneWriter sets.Set[kinds.Ref]
}

// input is where manifests come from.
type input struct {
	file string
	// inFolder means that nobody named the file, so it may be a patch.
	inFolder bool
	// built names an object that kustomize built. It has no lines.
	built string
	// options decode the objects of a Template.
	options []json.Options
}

func (in *input) place(line int) Place {
	if in.built != "" {
		line = 0
	}
	return Place{in.file, line}
}

// Read takes in one stream.
func (c *Checker) Read(name string, text io.Reader) {
	c.report.Files++
	c.reader(&input{file: name}).Read(text)
}

func (c *Checker) reader(in *input) Reader {
	return Reader{
		kept:  &c.kept,
		Visit: func(source Object) *Problem { return c.add(in, source) },
		Fail: func(p Problem) {
			c.report.Errors = append(c.report.Errors, Fault{in.place(p.Line), in.built + p.Cause})
		},
		Warn: func(p Problem) {
			c.report.Warnings = append(c.report.Warnings, Fault{in.place(p.Line), p.Cause})
		},
	}
}

func (c *Checker) add(in *input, source Object) *Problem {
	written := source.GroupVersionKind().GroupKind()
	kind := kinds.Named(written)
	switch {
	case source.Kind == "" && in.inFolder:
		c.passOver(in.place(source.Line), NoKind, "it has no kind, so it is taken for a patch")
		return nil
	case source.Kind == "":
		return &Problem{Line: source.Line, Cause: "the object has no kind"}
	case isTemplate(source) && bytes.Count(source.value, []byte("${")) > maxParameterUses:
		return &Problem{source.Line, fmt.Sprintf("the Template uses its parameters more than the limit of %d times", maxParameterUses)}
	case isTemplate(source):
		inner := *in
		inner.options = withParameters(source)
		c.reader(&inner).walkItems(source.Field("objects"), metav1.TypeMeta{})
	case kind == kinds.Deployment && bytes.Contains(source.value, []byte("claimName")):
		c.noteRollout(in, source)
	case !slices.Contains(judged, kind) && misspelt(written) != "":
		return &Problem{Line: source.Field("kind").Line, Cause: misspelt(written)}
	}
	if slices.Contains(judged, kind) || slices.Contains(carriers, kind) {
		s := &stored{input: in, kind: kind, source: source}
		object, problem := c.decode(s)
		if problem != nil && slices.Contains(judged, kind) {
			return problem
		}
		c.store(s, object)
	}
	c.report.Objects++
	return nil
}

// decode returns the object as a create would send it.
func (c *Checker) decode(s *stored) (metav1.Object, *Problem) {
	object := s.kind.New()
	problem := s.source.Decode(object, s.options...)
	if set, ok := object.(*appsv1.StatefulSet); ok {
		set.TypeMeta = s.source.TypeMeta
	}
	if s.kind.Namespaced {
		object.SetNamespace(cmp.Or(object.GetNamespace(), c.Namespace))
	}
	object.SetName(cmp.Or(object.GetName(), object.GetGenerateName()))
	// A create gives a new UID, so an acknowledgement that is bound to the exported one would not count.
	if _, bound := object.GetAnnotations()[policy.AckUIDKey]; bound {
		object.SetUID("")
	}
	return object, problem
}

var kindName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

// misspelt says why no cluster can have such a kind, where it may have been meant as one that is judged.
func misspelt(written schema.GroupKind) string {
	if !kindName.MatchString(written.Kind) {
		return fmt.Sprintf("%q cannot be the name of a kind", written.Kind)
	}
	// The group of a custom resource always has a dot.
	builtIn := func(group string) bool { return !strings.Contains(group, ".") }
	for _, kind := range judged {
		meant := kind.GroupKind()
		if strings.EqualFold(meant.Kind, written.Kind) && (meant.Group == written.Group || builtIn(meant.Group) && builtIn(written.Group)) {
			return fmt.Sprintf("there is no kind %q in the API group %q: write %s, in %q",
				written.Kind, written.Group, meant.Kind, meant.Group)
		}
	}
	return ""
}

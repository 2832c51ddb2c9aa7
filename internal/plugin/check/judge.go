package check

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

// fields says where in an object each hazard is written.
var fields = map[policy.Reason][]string{
	policy.ReasonZeroGraceSet:   {"spec", "template", "spec", "terminationGracePeriodSeconds"},
	policy.ReasonZeroGracePod:   {"spec", "terminationGracePeriodSeconds"},
	policy.ReasonAckInTemplate:  {"spec", "template", "metadata", "annotations", policy.TwoWriters.Key()},
	policy.ReasonFenceMalformed: {"metadata", "annotations", policy.FenceAnnotation},
	policy.ReasonFenceDoubtful:  {"metadata", "annotations", policy.FenceAnnotation},
}

// stored is an object that is kept as JSON, since its Go value is many times larger.
type stored struct {
	*input
	kind   *kinds.Kind
	source Object
}

// pending is an object that may have findings.
type pending struct {
	*stored
	// lines is nil if no rule has anything to say of the object.
	lines map[policy.Reason]int
	acks  []Finding
}

// store keeps an object as evidence, and notes the lines that its findings may need.
func (c *Checker) store(s *stored, object metav1.Object) {
	p := pending{stored: s, acks: committedAcks(s.input, s.source, object)}
	if slices.Contains(judged, s.kind) {
		if c.named == nil {
			c.named = map[policy.Query]*stored{}
		}
		q := policy.Query{Kind: s.kind, Namespace: object.GetNamespace(), Name: object.GetName()}
		c.named[q] = cmp.Or(c.named[q], s)

		unread := policy.NewView(context.Background(), policy.Unreadable(errors.ErrUnsupported), time.Now())
		if len(policy.SpecHazards(c.Config, object, unread)) > 0 || len(unread.Failures()) > 0 {
			p.lines = map[policy.Reason]int{}
			for hazard, path := range fields {
				p.lines[hazard] = s.source.Field(path...).Line
			}
		}
	}
	if claim, ok := object.(*corev1.PersistentVolumeClaim); ok && c.Config.MeantForOneWriter(claim) {
		if c.oneWriter == nil {
			c.oneWriter = sets.New[kinds.Ref]()
		}
		c.oneWriter.Insert(kinds.Claim.Ref(claim.Namespace, claim.Name))
	}
	c.kept.add(len(s.source.value))
	if s.source = s.source.detached(); p.lines != nil || p.acks != nil {
		c.pending = append(c.pending, p)
	}
}

// index is the cluster that the manifests would make. On a create, the rules read objects only by name.
type index struct {
	*policy.Fake
	checker *Checker
}

func (i index) Read(_ context.Context, q policy.Query) ([]metav1.Object, error) {
	s := i.checker.named[q]
	if s == nil {
		return nil, nil
	}
	object, _ := i.checker.decode(s)
	return []metav1.Object{object}, nil
}

// Judge returns the report on all that has been read.
func (c *Checker) Judge(ctx context.Context, now time.Time) *Report {
	report := c.report
	for _, p := range c.pending {
		findings := p.acks
		if p.lines != nil {
			object, _ := c.decode(p.stored)
			for _, d := range policy.SpecHazards(c.Config, object, policy.NewView(ctx, index{policy.NewFake(), c}, now)) {
				findings = append(findings, Finding{
					Place:  p.place(cmp.Or(p.lines[d.Hazard], p.source.Line)),
					Object: d.Object, Rule: d.Rule, Hazard: d.Hazard, Outcome: d.Outcome, Runbook: d.Runbook,
				})
			}
		}
		slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
		report.Findings = append(report.Findings, findings...)
	}
	report.Findings = append(report.Findings, c.judgeRollouts()...)
	return &report
}

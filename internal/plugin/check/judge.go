package check

import (
	"cmp"
	"context"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/internal/plugin/manifest"
	"atmostone.io/atmostone/internal/plugin/spec"
	"atmostone.io/atmostone/internal/risk"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/evidence"
	"atmostone.io/atmostone/policy/kinds"
)

// fields says where in an object each hazard is written.
var fields = map[policy.Reason][]string{
	policy.ReasonZeroGraceSet:   {"spec", "template", "spec", "terminationGracePeriodSeconds"},
	policy.ReasonZeroGracePod:   {"spec", "terminationGracePeriodSeconds"},
	policy.ReasonAckInTemplate:  {"spec", "template", "metadata", "annotations", risk.TwoWriters.Key()},
	policy.ReasonFenceMalformed: {"metadata", "annotations", policy.FenceAnnotation},
	policy.ReasonFenceDoubtful:  {"metadata", "annotations", policy.FenceAnnotation},
}

// stored is an object that is kept as JSON, since its Go value is many times larger.
type stored struct {
	*input
	kind   *kinds.Kind
	source manifest.Object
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
			c.named = map[facts.Question]*stored{}
		}
		q := facts.Question{Topic: s.kind.One, Namespace: object.GetNamespace(), Name: object.GetName()}
		c.named[q] = cmp.Or(c.named[q], s)

		facts := facts.New(time.Now())
		if policy.Decide(c.Config, policy.Request{Operation: admissionv1.Create, Object: object}, facts) != nil || len(facts.Open()) > 0 {
			p.lines = map[policy.Reason]int{}
			for hazard, path := range fields {
				p.lines[hazard] = s.source.Field(path...).Line
			}
		}
	}
	if s.source = s.source.Detached(); p.lines != nil || p.acks != nil {
		c.pending = append(c.pending, p)
	}
}

// index is the rules' evidence. On a create they read objects only by name.
type index struct{ checker *Checker }

func (i index) Read(_ context.Context, q facts.Question) facts.Answer {
	s := i.checker.named[q]
	if s == nil {
		return facts.Found()
	}
	object, _ := i.checker.decode(s)
	return facts.Found(object)
}

// Judge returns the report on all that has been read.
func (c *Checker) Judge(ctx context.Context, now time.Time) *Report {
	decide := func(request policy.Request) *policy.Decision {
		decision, _ := evidence.Decide(ctx, index{c}, c.Config, request, now)
		return decision
	}
	report := c.report
	for _, p := range c.pending {
		findings := p.acks
		if p.lines != nil {
			object, _ := c.decode(p.stored)
			for _, d := range spec.Hazards(object, decide) {
				findings = append(findings, Finding{
					Place:  p.place(cmp.Or(p.lines[d.Hazard], p.source.Line)),
					Object: d.Object, Rule: d.Rule, Hazard: d.Hazard, Outcome: d.Outcome, Runbook: d.Runbook,
				})
			}
		}
		slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
		report.Findings = append(report.Findings, findings...)
	}
	return &report
}

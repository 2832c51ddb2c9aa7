package check

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// rollingUpdate is a hazard that only the plugin can see.
const rollingUpdate policy.Reason = "rolling_update"

// rollout is a Deployment whose old and new pods both write to these claims.
type rollout struct {
	Place
	deployment kinds.Ref
	claims     []string
}

// noteRollout only warns of a fault in the Deployment, since the guard would not judge that.
func (c *Checker) noteRollout(in *input, source Object) {
	var deployment appsv1.Deployment
	if problem := source.Decode(&deployment, in.options...); problem != nil {
		c.kept.add(0)
		c.report.Warnings = append(c.report.Warnings, Fault{in.place(problem.Line), problem.Cause + ", so its rollout was not checked"})
		return
	}
	deployment.Namespace = cmp.Or(deployment.Namespace, c.Namespace)
	if claims := c.Config.RollsOnto(&deployment); claims != nil {
		c.kept.add(len(source.value))
		place := in.place(source.Field("spec", "strategy").Line)
		c.rollouts = append(c.rollouts, rollout{place, kinds.Deployment.Ref(deployment.Namespace, deployment.Name), claims})
	}
}

// judgeRollouts knows only the claims that are among the manifests.
func (c *Checker) judgeRollouts() (findings []Finding) {
	for _, r := range c.rollouts {
		shared := policy.Shared(r.deployment, r.claims, c.oneWriter)
		if len(shared) == 0 {
			continue
		}
		findings = append(findings, Finding{
			Place: r.Place, Object: r.deployment, Rule: policy.RuleVolume, Hazard: rollingUpdate, Outcome: policy.Warn,
			Runbook: runbook.Runbook{
				Facts: []string{
					fmt.Sprintf("Deployment %s starts its new pod before the old one has stopped.", r.deployment),
					fmt.Sprintf("When they share a node, both write to pvc %s: ReadWriteOnce means one node, and not one pod.",
						runbook.List(shared)),
				},
				Steps: []runbook.Step{runbook.Do("The safe way: set spec.strategy to {type: Recreate}, and keep to one replica.")},
			},
		})
	}
	return findings
}

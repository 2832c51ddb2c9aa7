package cases

import "atmostone.io/atmostone/policy"

func fenceCases() []Case {
	fencedAs := func(value string) Given { return after(postgres(value)) }
	fence := func(value string) When { return annotating(clusterPath, policy.FenceAnnotation, value) }
	healthy := together(ready, pod(instance, serving), fencedAs(""))
	shutDown := forceDelete.warn(policy.ReasonInstanceFenced)
	malformed, doubtful := fenceRule.deny(policy.ReasonFenceMalformed), fenceRule.warn(policy.ReasonFenceDoubtful)
	return []Case{
		{Name: "force of a fenced instance on a Ready node", Given: given(ready, pod(instance), fencedAs(`["pg-0"]`)), When: force, Want: shutDown, Closed: true},
		{Name: "force of an instance when all are fenced", Given: given(ready, pod(instance), fencedAs(`["*"]`)), When: force, Want: shutDown, Closed: true},
		{Name: "force of a fenced instance that still serves", Given: given(ready, pod(instance, serving), fencedAs(`["pg-0"]`)), When: force, Want: denyForced, Closed: true},
		{Name: "force of an instance when another is fenced", Given: given(ready, pod(instance), fencedAs(`["pg-1"]`)), When: force, Want: denyForced, Closed: true},
		{Name: "force of an instance under a malformed fence", Given: given(ready, pod(instance), fencedAs(`[pg-0]`)), When: force, Want: denyForced, Closed: true},
		{Name: "force of a fenced instance on an Unreachable node", Given: given(unreachable, pod(instance), fencedAs(`["pg-0"]`)), When: force, Want: denyForced,
			Closed: true, Says: says("may never have seen that")},

		{Name: "fence whose quotes a shell ate", Given: given(healthy), When: fence(`[pg-0]`), Want: malformed, Says: says(`'cnpg.io/fencedInstances=["pg-0"]'`)},
		{Name: "fence that is a bare star", Given: given(healthy), When: fence(`*`), Want: malformed},
		{Name: "fence that is null", Given: given(healthy), When: fence(`null`), Want: malformed},
		{Name: "fence that is a list of numbers", Given: given(healthy), When: fence(`[0]`), Want: malformed},
		{Name: "Cluster created with a malformed fence", When: postgres(`pg-0`), Want: malformed},
		{Name: "fence of an unknown instance", Given: given(healthy), When: fence(`["pg-9"]`), Want: doubtful, Says: says("no instance pg-9")},
		{Name: "fence of the primary", Given: given(healthy), When: fence(`["pg-1"]`), Want: doubtful, Says: says("No failover")},
		{Name: "fence of every instance", Given: given(healthy), When: fence(`["*"]`), Want: doubtful, Says: says("pg-1 is the primary")},
		{Name: "fence of an instance on a silent node", Given: given(unreachable, pod(instance), fencedAs("")), When: fence(`["pg-0"]`), Want: doubtful, Says: says("may never see the fence")},
		{Name: "fence of a healthy replica", Given: given(healthy), When: fence(`["pg-0"]`)},
		{Name: "fence lifted", Given: given(fencedAs(`["pg-1"]`)), When: fence(`[]`)},
		{Name: "fence emptied", Given: given(fencedAs(`["pg-1"]`)), When: fence(``)},
		{Name: "Cluster with an old malformed fence changed", Given: given(fencedAs(`pg-0`)), When: patching(clusterPath, `{"spec":{"instances":3}}`)},
	}
}

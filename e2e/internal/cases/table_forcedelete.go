package cases

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
)

var (
	denyForced   = forceDelete.deny(policy.ReasonForced)
	denySpecZero = forceDelete.deny(policy.ReasonSpecZeroGrace)
	nodeStopped  = forceDelete.admit(policy.ReasonNodeStopped)
	taintEvictor = account("kube-system", "node-controller")
)

func forceDeleteCases() []Case {
	all := []Case{
		{Name: "force on a Fenced node", Given: given(fenced, pod()), When: force, Want: nodeStopped, Closed: true},
		{Name: "force on a Fenced node, acknowledged", Given: given(fenced, pod(), ack(podPath)), When: force, Want: nodeStopped},
		{Name: "force on a node that the cloud has shut down", Given: given(unreachable, after(tainting(machine.ShutdownTaintKey)), pod()),
			When: force, Want: nodeStopped, Closed: true},
		{Name: "force on a Gone node", Given: given(pod()), When: force, Want: nodeStopped, Closed: true},
		{Name: "force on a Gone node, acknowledged", Given: given(pod(), ack(podPath)), When: force, Want: nodeStopped},
		{Name: "force on an Unreachable node", Given: given(unreachable, pod()), When: force, Want: denyForced, Closed: true,
			Says: says("$ns/pg-0 may still be running on $node, which has been unreachable for 3h", "power off $node (aws:///eu-west-1a/i-0abc)")},
		{Name: "force on an Unreachable node, acknowledged", Given: given(unreachable, pod(), ack(podPath)), When: force, Want: forceDelete.overridden()},
		{Name: "force on a node whose Lease has run out", Given: given(justSilent, pod()), When: force, Want: denyForced, Closed: true,
			Says: says("unreachable for 3h")},
		{Name: "force on a node with no Ready condition", Given: given(node(""), pod()), When: force, Want: denyForced, Closed: true,
			Says: says("which is unreachable")},
		{Name: "force on a node that the cloud has shut down, and that renews its Lease", Given: given(notReady, after(tainting(machine.ShutdownTaintKey)), pod()),
			When: force, Want: denyForced, Closed: true, Says: says("shutdown taint does not count")},
		{Name: "force on a node that ran on after it was acknowledged", Given: given(unreachable, pod(), ack(nodePath), ranSince),
			When: force, Want: denyForced, Closed: true, Says: says("has ended")},
		{Name: "force on a NotReady node", Given: given(notReady, pod()), When: force, Want: denyForced, Closed: true, Says: says("NotReady for 3h")},
		{Name: "force on a NotReady node, acknowledged", Given: given(notReady, pod(), ack(podPath)), When: force, Want: forceDelete.overridden()},
		{Name: "force on a Ready node", Given: given(ready, pod()), When: force, Want: denyForced, Closed: true, Says: says("delete pod pg-0 --now")},
		{Name: "force on a Ready node, acknowledged", PassesUnread: true, Given: given(ready, pod(), ack(podPath)), When: force, Want: denyForced, Says: says("--now")},
		{Name: "force on a Ready node with no Lease", Given: given(node(corev1.ConditionTrue), pod()), When: force, Want: denyForced, Closed: true,
			Says: says("which is Ready")},
		{Name: "force on a Ready node that has the taint", Given: given(ready, after(outOfService), pod()), When: force, Want: denyForced, Closed: true},
		{Name: "force of a terminating pod on a Ready node, acknowledged", PassesUnread: true, Given: given(ready, pod(), terminating, ack(podPath)), When: force, Want: denyForced},
		{Name: "force of an overdue pod on a Ready node", Given: given(ready, pod(), overdue), When: force, Want: denyForced, Closed: true,
			Says: says("should have stopped")},
		{Name: "force of an overdue pod on a Ready node, acknowledged", Given: given(ready, pod(), overdue, ack(podPath)), When: force,
			Want: forceDelete.overridden()},
		{Name: "force of a Pending pod that has a node", Given: given(unreachable, pod(inPhase(corev1.PodPending))), When: force, Want: denyForced, Closed: true},
		{Name: "force by a controller", Given: given(unreachable, pod()), By: Controller, When: force, Want: denyForced, Closed: true},
		{Name: "force by another node's kubelet", Given: given(unreachable, pod()), By: "system:node:other", When: force, Want: denyForced, Closed: true},
		{Name: "forced collection delete", Given: given(unreachable, pod()), When: deleting(podsPath, graceZero), Want: denyForced, Closed: true},

		{Name: "force by the pod's own kubelet", Given: given(ready, pod()), By: Kubelet, When: force},
		{Name: "force of a finished pod", Given: given(unreachable, pod(inPhase(corev1.PodFailed))), When: force},
		{Name: "force of a pod with no node", Given: given(pod(unscheduled)), When: force},
		{Name: "force of a Deployment's pod", Given: given(unreachable, pod(stateless)), When: force},
		{Name: "force of a pod whose owner has the kind but not the group", Given: given(unreachable, pod(unlabelled, ownedBy("cluster.x-k8s.io/v1", "Cluster"))), When: force},
		{Name: "force of a Postgres pooler", Given: given(unreachable, pod(stateless, labelled("cnpg.io/podRole", "pooler"))), When: force},
		{Name: "force of a pod that was already forced", Given: given(unreachable, pod(finalized), forced), When: force},
		{Name: "plain delete", Given: given(unreachable, pod()), When: plainDelete},
		{Name: "plain collection delete", Given: given(unreachable, pod()), When: deleting(podsPath, noGrace)},
		{Name: "delete --now", Given: given(unreachable, pod()), When: deleting(podPath, graceOne)},
		{Name: "delete with a negative grace", Given: given(unreachable, pod()), When: deleting(podPath, ptr.To[int64](-1))},
		{Name: "collection delete with a negative grace", Given: given(unreachable, pod(specZero)), When: deleting(podsPath, ptr.To[int64](-1))},

		{Name: "spec 0: delete on a Ready node", Given: given(ready, pod(specZero)), When: plainDelete, Want: forceDelete.warn(policy.ReasonSpecZeroGrace)},
		{Name: "spec 0: delete on an Unreachable node", Given: given(unreachable, pod(specZero)), When: plainDelete, Want: denySpecZero,
			Says: says("terminationGracePeriodSeconds: 0")},
		{Name: "spec 0: collection delete on a NotReady node", Given: given(notReady, pod(specZero)), When: deleting(podsPath, noGrace), Want: denySpecZero},
		{Name: "spec 0: taint eviction", Given: given(unreachable, set(templateZero), pod(specZero)), By: taintEvictor, When: plainDelete, Want: denySpecZero},
		{Name: "spec 0: taint eviction on a Fenced node", Given: given(fenced, pod(specZero)), By: taintEvictor, When: plainDelete, Want: nodeStopped},
		{Name: "spec 0: taint eviction, the set acknowledged long ago", Given: given(unreachable, set(templateZero, setAcknowledged), aged(setPath), pod(specZero)),
			By: taintEvictor, When: plainDelete, Want: forceDelete.overridden()},
		{Name: "spec 0: a later set of the same name is acknowledged", Given: given(unreachable, pod(specZero), set(setAcknowledged)), When: plainDelete, Want: denySpecZero},
		{Name: "spec 0: delete with a grace period", Given: given(unreachable, pod(specZero)), When: deleting(podPath, graceOne)},
		{Name: "spec 0: force once it is terminating", Given: given(ready, pod(specZero), terminating), When: force, Want: denyForced},
		{Name: "force with only the set acknowledged", Given: given(unreachable, set(setAcknowledged), pod()), When: force, Want: denyForced, Closed: true},

		{Name: "force in a namespace in warn mode", Given: given(inMode("warn"), unreachable, pod()), When: force, Closed: true,
			Want: Verdict{policy.RuleForceDelete, policy.WouldDeny, policy.ReasonForced}, Says: says("would deny this", "kubectl taint node $node")},
		{Name: "force in a namespace whose mode is misspelt", Given: given(inMode("warning"), unreachable, pod()), When: force, Want: denyForced, Closed: true},
	}
	member := func(name string, options ...podOption) {
		all = append(all, Case{Name: "force of a member by " + name, Given: given(unreachable, pod(options...)), When: force, Want: denyForced, Closed: true})
	}
	for _, owner := range config.Default().Owners {
		member("its owner "+owner.String(), unlabelled, ownedBy(owner.Group+"/v1", owner.Kind))
	}
	member("the pod-name label", unowned)
	member("the Postgres label", stateless, labelled("cnpg.io/podRole", "instance"))
	member("the guard label", stateless, labelled("atmostone.io/guard", "true"))
	return all
}

func evictionCases() []Case {
	evict, forceEvict := evicting("pg-0", noGrace), evicting("pg-0", graceZero)
	return []Case{
		{Name: "eviction with grace 0", Given: given(unreachable, pod()), When: forceEvict, Want: denyForced, Closed: true},
		{Name: "eviction with grace 0 on a Ready node", Given: given(ready, pod()), When: forceEvict, Want: denyForced, Closed: true},
		{Name: "eviction with grace 0, acknowledged", Given: given(unreachable, pod(), ack(podPath)), When: forceEvict, Want: forceDelete.overridden(), Closed: true},
		{Name: "eviction with grace 0 on a Fenced node", Given: given(fenced, pod()), When: forceEvict, Want: nodeStopped, Closed: true},
		{Name: "eviction with grace 0 of a member with no ordinal", Given: given(unreachable, pod(named("solo"))), When: evicting("solo", graceZero), Want: denyForced},
		{Name: "eviction with grace 0 of a Deployment's pod", Given: given(unreachable, pod(stateless, named("web-x7k2p"))), When: evicting("web-x7k2p", graceZero)},
		{Name: "eviction with grace 0 of another pod with an ordinal", Given: given(unreachable, pod(stateless)), When: forceEvict, Closed: true},
		{Name: "ordinary eviction", Given: given(unreachable, pod()), When: evict},
		{Name: "spec 0: ordinary eviction", PassesUnread: true, Given: given(unreachable, pod(specZero)), When: evict, Want: denySpecZero},
		{Name: "spec 0: ordinary eviction on a Ready node", Given: given(ready, pod(specZero)), When: evict, Want: forceDelete.warn(policy.ReasonSpecZeroGrace)},
		{Name: "spec 0: eviction with a grace period", Given: given(unreachable, pod(specZero)), When: evicting("pg-0", graceOne)},
	}
}

func disguiseCases() []Case {
	fail, succeed := patching(podPath+"/status", `{"status":{"phase":"Failed"}}`), patching(podPath+"/status", `{"status":{"phase":"Succeeded"}}`)
	const noLabels, noOwner = `{"metadata":{"labels":null}}`, `{"metadata":{"ownerReferences":null}}`
	written, removed := forceDelete.deny(policy.ReasonPhaseWritten), forceDelete.deny(policy.ReasonMarkRemoved)
	return []Case{
		{Name: "phase Failed", Given: given(unreachable, pod()), When: fail, Want: written, Closed: true, Says: says("phase to Failed")},
		{Name: "phase Succeeded on a Ready node", Given: given(ready, pod()), When: succeed, Want: written, Closed: true},
		{Name: "phase Failed, acknowledged", Given: given(unreachable, pod(), ack(podPath)), When: fail, Want: forceDelete.overridden()},
		{Name: "phase Failed on a Fenced node", Given: given(fenced, pod()), When: fail, Want: nodeStopped, Closed: true},
		{Name: "phase Failed on a pod with two markers", Given: given(unreachable, pod(labelled("atmostone.io/guard", "true"))), When: fail, Want: written, Closed: true},
		{Name: "phase Failed by the garbage collector", Given: given(unreachable, pod()), By: account("kube-system", "pod-garbage-collector"), When: fail},
		{Name: "another status update by a person", Given: given(unreachable, pod()), When: patching(podPath+"/status", `{"status":{"message":"hello"}}`)},
		{Name: "owner removed", Given: given(unreachable, pod()), When: patching(podPath, noOwner), Want: removed, Says: says("its owner")},
		{Name: "labels removed", Given: given(unreachable, pod()), When: patching(podPath, noLabels), Want: removed, Says: says(podNameLabel)},
		{Name: "labels removed through status", Given: given(unreachable, pod()), When: patching(podPath+"/status", noLabels), Want: removed},
		{Name: "first of two markers removed through status", Given: given(unreachable, pod(labelled("atmostone.io/guard", "true"))),
			When: patching(podPath+"/status", `{"metadata":{"labels":{"`+podNameLabel+`":null}}}`), Want: removed},
		{Name: "guard label turned off", Given: given(ready, pod(stateless, labelled("atmostone.io/guard", "true"))),
			When: patching(podPath, `{"metadata":{"labels":{"atmostone.io/guard":"false"}}}`), Want: removed},
		{Name: "labels removed, acknowledged", Given: given(ready, pod(), ack(podPath)), When: patching(podPath, noLabels), Want: forceDelete.overridden()},
		{Name: "labels removed on a Gone node", Given: given(pod()), When: patching(podPath, noLabels), Want: nodeStopped},
		{Name: "owner removed by an orphaning delete", Given: given(unreachable, pod()), By: account("kube-system", "generic-garbage-collector"), When: patching(podPath, noOwner)},
		{Name: "another label added", Given: given(unreachable, pod()), When: patching(podPath, `{"metadata":{"labels":{"team":"db"}}}`)},
	}
}

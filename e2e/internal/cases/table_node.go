package cases

import (
	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy"
)

var (
	deleteNode     = deleting(nodePath, noGrace)
	denyNodeDelete = nodeRule.deny(policy.ReasonNodeDeleted)
	byAutomation   = nodeRule.admit(policy.ReasonAutomation)
)

func nodeCases() []Case {
	denyTaint, warnTaint := nodeRule.deny(policy.ReasonOutOfService), nodeRule.warn(policy.ReasonOutOfService)
	return []Case{
		{Name: "Unreachable Node deleted", Given: given(unreachable, pod(), pod(named("pg-1")), pod(named("web"), stateless)), When: deleteNode, Want: denyNodeDelete, Closed: true,
			Says: says("2 stateful pods that may still be running: $ns/pg-0, $ns/pg-1.", "if you have seen that the machine is off")},
		{Name: "Ready Node deleted", Given: given(ready, pod()), When: deleteNode, Want: denyNodeDelete, Closed: true, Says: says("kubectl drain $node")},
		{Name: "Node deleted, acknowledged", Given: given(unreachable, pod(), ack(nodePath)), When: deleteNode, Want: nodeRule.overridden()},
		{Name: "Node deleted with only its pod acknowledged", Given: given(unreachable, pod(), ack(podPath)), When: deleteNode, Want: denyNodeDelete, Closed: true},
		{Name: "Fenced Node deleted", Given: given(fenced, pod()), When: deleteNode, Want: nodeRule.admit(policy.ReasonNodeStopped)},
		{Name: "Node deleted by a controller", Given: given(unreachable, pod()), By: Controller, When: deleteNode, Want: byAutomation},
		{Name: "Ready Node deleted by a controller", Given: given(ready, pod()), By: Controller, When: deleteNode, Want: denyNodeDelete,
			Says: says("kubectl drain $node", "setting trusted")},
		{Name: "NotReady Node with a fresh Lease deleted by a controller", Given: given(notReady, pod()), By: Controller, When: deleteNode, Want: denyNodeDelete,
			Says: says("renewed its Lease")},
		{Name: "Ready Node deleted by a controller, acknowledged", Given: given(ready, pod(), ack(nodePath)), By: Controller, When: deleteNode,
			Want: nodeRule.admit(policy.ReasonAcknowledged)},
		{Name: "Ready Node deleted by a tool that fences first", Given: given(ready, pod()), When: deleteNode, Want: nodeRule.admit(policy.ReasonTrusted),
			By: account("fence-agents-remediation", "fence-agents-remediation-controller-manager")},
		{Name: "Ready Node that an unknown finalizer holds deleted by a controller", Given: given(ready, pod(), holding(nodePath, "example.com/drain")),
			By: Controller, When: deleteNode, Want: byAutomation},
		{Name: "Ready Node with k3s' finalizer deleted by a controller", Given: given(ready, pod(), holding(nodePath, "wrangler.cattle.io/node")),
			By: Controller, When: deleteNode, Want: denyNodeDelete},
		{Name: "drained Node deleted by a controller", Given: given(ready, pod(stateless)), By: Controller, When: deleteNode},
		{Name: "Node whose Lease has just run out deleted by a controller", Given: given(justSilent, pod()), By: Controller, When: deleteNode, Want: byAutomation},
		{Name: "Node with no running member deleted", Given: given(unreachable, pod(inPhase(corev1.PodFailed)), pod(named("web"), stateless)), When: deleteNode,
			Closed: true},

		{Name: "taint on a Ready node", Given: given(ready, pod()), When: outOfService, Want: denyTaint},
		{Name: "taint on a NotReady node with a fresh Lease", Given: given(notReady, pod()), When: outOfService, Want: denyTaint, Says: says("renewed its Lease")},
		{Name: "taint on a Ready node, acknowledged", Given: given(ready, pod(), ack(nodePath)), When: outOfService, Want: nodeRule.overridden()},
		{Name: "taint on an Unreachable node", Given: given(unreachable, pod()), When: outOfService, Want: warnTaint, Says: says("$ns/pg-0", "tells Kubernetes that the machine is off")},
		{Name: "taint on a node whose Lease has run out", Given: given(justSilent, pod()), When: outOfService, Want: warnTaint},
		{Name: "taint on a Ready node with no member", Given: given(ready, pod(stateless)), When: outOfService},
		{Name: "taint lifted", Given: given(fenced, pod()), When: patching(nodePath, `{"spec":{"taints":null}}`), Want: nodeRule.warn(policy.ReasonTaintLifted)},
		{Name: "taint lifted by a controller", Given: given(fenced, pod()), By: Controller, When: patching(nodePath, `{"spec":{"taints":null}}`)},
		{Name: "taint lifted from a Ready node", Given: given(ready, after(outOfService)), When: patching(nodePath, `{"spec":{"taints":null}}`)},
		{Name: "taint on a Ready node with a slow clock", Given: given(justSilent, slowClock, pod()), When: outOfService, Want: denyTaint, Says: says("is Ready")},
		{Name: "another taint", Given: given(ready, pod()), When: tainting("example.com/maintenance")},
		{Name: "kubelet reports its status", Given: given(ready, pod()), By: Kubelet, When: patching(nodePath+"/status", `{"status":{"nodeInfo":{"bootID":"b"}}}`)},
	}
}

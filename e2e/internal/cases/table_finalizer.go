package cases

import (
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/policy"
)

var (
	denyFinalizer = finalizer.deny(policy.ReasonFinalizerRemoved)
	clearPod      = patching(podPath, clearFinalizers)
)

func finalizerCases() []Case {
	return append(podFinalizerCases(), objectFinalizerCases()...)
}

func podFinalizerCases() []Case {
	held := together(unreachable, pod(finalized))
	patch := func(kind types.PatchType, body string) When {
		return sending(http.MethodPatch, podPath, string(kind), body)
	}
	apply := func(finalizers string) When {
		return patch(types.ApplyPatchType, `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"pg-0","finalizers":`+finalizers+`}}`)
	}
	leaving := func(finalizers string) When { return patching(podPath, `{"metadata":{"finalizers":`+finalizers+`}}`) }
	both := pod(withFinalizers(ownFinalizer, otherFinalizer))
	return []Case{
		{Name: "finalizers cleared by a merge patch", Given: given(held), When: clearPod, Want: denyFinalizer, Closed: true, Says: says(ownFinalizer)},
		{Name: "finalizer removed by a JSON patch", Given: given(held), Want: denyFinalizer, Closed: true,
			When: patch(types.JSONPatchType, `[{"op":"remove","path":"/metadata/finalizers/0"}]`)},
		{Name: "finalizer removed by a strategic patch", Given: given(held), Want: denyFinalizer, Closed: true,
			When: patch(types.StrategicMergePatchType, `{"metadata":{"$deleteFromPrimitiveList/finalizers":["`+ownFinalizer+`"]}}`)},
		{Name: "finalizer removed by an apply", Given: given(unreachable, pod(), after(apply(`["`+ownFinalizer+`"]`))), When: apply(`[]`), Want: denyFinalizer, Closed: true},
		{Name: "finalizer removed by a replace", Given: given(held), Want: denyFinalizer, Closed: true,
			When: replacing(podPath, podPath, func(o *unstructured.Unstructured) { o.SetFinalizers(nil) })},
		{Name: "finalizers cleared through status", Given: given(held), When: patching(podPath+"/status", clearFinalizers), Want: denyFinalizer, Closed: true},
		{Name: "finalizer swapped for another", Given: given(held), When: leaving(`["` + otherFinalizer + `"]`), Want: denyFinalizer, Closed: true},
		{Name: "finalizers cleared on a Ready node", Given: given(ready, pod(finalized)), When: clearPod, Want: denyFinalizer, Closed: true},
		{Name: "finalizers cleared on a member known by its owner", Given: given(unreachable, pod(finalized, unlabelled)), When: clearPod, Want: denyFinalizer, Closed: true},
		{Name: "finalizers cleared after a force", Given: given(held, forced), When: clearPod, Want: denyFinalizer, Closed: true, Says: says("deletes it now")},
		{Name: "finalizers cleared, acknowledged", Given: given(held, ack(podPath)), When: clearPod, Want: finalizer.overridden()},
		{Name: "finalizers cleared and acknowledged at once", Given: given(held), Want: finalizer.overridden(),
			When: patching(podPath, `{"metadata":{"finalizers":null,"annotations":{"ack-at-most-one-risk":"true"}}}`)},
		{Name: "finalizers cleared on a Fenced node", Given: given(fenced, pod(finalized)), When: clearPod, Want: finalizer.admit(policy.ReasonNodeStopped), Closed: true},
		{Name: "finalizers cleared on a Gone node", Given: given(pod(finalized)), When: clearPod, Want: finalizer.admit(policy.ReasonNodeStopped), Closed: true},
		{Name: "finalizers cleared on a finished member", Given: given(unreachable, pod(finalized, inPhase(corev1.PodSucceeded))), When: clearPod,
			Want: finalizer.warn(policy.ReasonFinalizerRemoved)},
		{Name: "finalizers reordered", Given: given(unreachable, both), When: leaving(`["` + otherFinalizer + `","` + ownFinalizer + `"]`)},
		{Name: "finalizer added", Given: given(held), When: leaving(`["` + ownFinalizer + `","` + otherFinalizer + `"]`)},
		{Name: "finalizers cleared on a Deployment's pod", Given: given(unreachable, pod(finalized, stateless)), When: clearPod},

		{Name: "controller removes its finalizer", Given: given(held, terminating), By: Controller, When: clearPod},
		{Name: "controller removes its finalizer from a finished member", Given: given(unreachable, pod(finalized, inPhase(corev1.PodFailed)), forced), By: Controller, When: clearPod},
		{Name: "controller removes one of two finalizers after a force", Given: given(unreachable, both, forced), By: Controller, When: leaving(`["` + otherFinalizer + `"]`)},
		{Name: "controller frees the name on an Unreachable node", Given: given(held, forced), By: Controller, When: clearPod, Want: denyFinalizer},
		{Name: "controller frees the name on a NotReady node", Given: given(notReady, pod(finalized), forced), By: Controller, When: clearPod, Want: denyFinalizer},
		{Name: "controller frees the name, acknowledged", Given: given(held, forced, ack(podPath)), By: Controller, When: clearPod, Want: finalizer.admit(policy.ReasonAcknowledged)},
		{Name: "controller frees the name on a Ready node", Given: given(ready, pod(finalized), forced), By: Controller, When: clearPod, Want: finalizer.admit(policy.ReasonAutomation)},
		{Name: "controller frees the name on a Fenced node", Given: given(fenced, pod(finalized), forced), By: Controller, When: clearPod, Want: finalizer.admit(policy.ReasonNodeStopped)},
	}
}

func objectFinalizerCases() []Case {
	const provisioner = "external-provisioner.volume.kubernetes.io/finalizer"
	stuck := together(namespaceTerminating, after(patching(namespacePath+"/status", `{"status":{"conditions":[
		{"type":"NamespaceDeletionDiscoveryFailure","status":"True","message":"Discovery failed for some groups"},
		{"type":"NamespaceContentRemaining","status":"True","message":"Some resources are remaining: services. has 1 resource instances"},
		{"type":"NamespaceFinalizersRemaining","status":"True",
		 "message":"Some content in the namespace has finalizers remaining: service.kubernetes.io/load-balancer-cleanup in 1 resource instances"}]}}`)))
	all := []Case{
		{Name: "namespace finalized", Given: given(stuck), When: finalizeNamespace, Want: denyFinalizer,
			Says: says("the namespace controller", "services. has 1 resource instances", "deletes the load balancer", "kubectl get apiservices")},
		{Name: "namespace finalized, acknowledged", Given: given(stuck, ack(namespacePath)), When: finalizeNamespace, Want: finalizer.overridden()},
		{Name: "namespace finalized by its controller", Given: given(stuck), By: account("kube-system", "namespace-controller"), When: finalizeNamespace},
		{Name: "claim finalizers cleared with the wrong acknowledgement", Given: given(disk, ack(claimPath)), When: patching(claimPath, clearFinalizers), Want: denyFinalizer},
		{Name: "Node finalizers cleared with the wrong acknowledgement", Given: given(ready, holding(nodePath, ownFinalizer), dataLossAck(nodePath)),
			When: patching(nodePath, clearFinalizers), Want: denyFinalizer},
	}
	for _, object := range []struct {
		name, path string
		given, ack Given
		says       []string
	}{
		{"Node", nodePath, together(ready, holding(nodePath, "karpenter.sh/termination")), ack(nodePath), says("Karpenter", "aws:///eu-west-1a/i-0abc")},
		{"Namespace", namespacePath, holding(namespacePath, ownFinalizer), ack(namespacePath), says("the controller behind example.com")},
		{"claim", claimPath, disk, dataLossAck(claimPath), says("PVC protection", "vol-0abc", policy.DataLoss.Key())},
		{"volume", volumePath, together(disk, holding(volumePath, provisioner)), dataLossAck(volumePath), says("the CSI provisioner", "vol-0abc")},
	} {
		name, clearing := object.name+" finalizers cleared", patching(object.path, clearFinalizers)
		all = append(all,
			Case{Name: name, Given: given(object.given), When: clearing, Want: denyFinalizer, Says: object.says},
			Case{Name: name + " through status", Given: given(object.given), When: patching(object.path+"/status", clearFinalizers), Want: denyFinalizer},
			Case{Name: name + ", acknowledged", Given: given(object.given, object.ack), When: clearing, Want: finalizer.overridden()},
			Case{Name: name + " by a controller", Given: given(object.given), By: Controller, When: clearing})
	}
	return all
}

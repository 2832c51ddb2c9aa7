package cases

import "atmostone.io/atmostone/policy"

// The accounts of the tools that a preset or a recipe lets through. They are refused by default.
var (
	Longhorn       = account("longhorn-system", "longhorn-service-account")
	Piraeus        = account("piraeus-datastore", "ha-controller")
	VirtualKubelet = account("virtual-kubelet", "virtual-kubelet")
	VCluster       = account("team-a", "vc-team-a")
	ChaosMesh      = account("chaos-mesh", "chaos-controller-manager")
	ClusterAPI     = User("kubernetes-admin")
)

// callerCases are the requests that well-known tools send.
func callerCases() []Case {
	trusted := forceDelete.admit(policy.ReasonTrusted)
	silent, healthy := together(unreachable, pod()), together(ready, pod())
	medik8s := func(name string) User { return account("openshift-workload-availability", name+"-controller-manager") }
	elastic, cnpg := account("elastic-system", "elastic-operator"), account("cnpg-system", "cnpg-manager")
	karpenter, argo := account("kube-system", "karpenter"), account("argocd", "argocd-server")
	all := deleting(podsPath, graceZero)
	return []Case{
		{Name: "medik8s self remediation", Given: given(silent), By: medik8s("self-node-remediation"), When: all, Want: trusted},
		{Name: "medik8s fence agents, while the node still reads Ready", Given: given(healthy), By: medik8s("fence-agents-remediation"), When: all, Want: trusted},
		{Name: "another account in medik8s' namespace", Given: given(silent), By: medik8s("other"), When: all, Want: denyForced, Closed: true},
		{Name: "Elastic suspends a pod", Given: given(healthy), By: elastic, When: force, Want: trusted, Closed: true},
		{Name: "Elastic forces on a silent node", Given: given(silent), By: elastic, When: force, Want: denyForced, Closed: true},
		{Name: "CloudNativePG forces an unrecoverable replica", Given: given(unreachable, pod(instance), terminating), By: cnpg, When: force, Want: trusted},
		{Name: "CloudNativePG deletes its claim", Given: given(disk, pod(instance, mountingClaim)), By: cnpg, When: deleteClaim, Want: volumeRule.admit(policy.ReasonAutomation)},
		{Name: "Longhorn", Given: given(silent), By: Longhorn, When: force, Want: denyForced, Closed: true, Says: says("setting trusted")},
		{Name: "Piraeus", Given: given(silent), By: Piraeus, When: force, Want: denyForced, Closed: true},
		{Name: "force of a virtual machine's pod", Given: given(unreachable, pod(unlabelled, ownedBy("kubevirt.io/v1", "VirtualMachineInstance"))), When: force},
		{Name: "virtual-kubelet", Given: given(healthy), By: VirtualKubelet, When: force, Want: denyForced, Closed: true},
		{Name: "vcluster", Given: given(healthy), By: VCluster, When: force, Want: denyForced, Closed: true},
		{Name: "Argo CD's Force button", Given: given(silent), By: argo, When: force, Want: denyForced, Closed: true},
		{Name: "Argo CD's server clears finalizers", Given: given(ready, pod(finalized)), By: argo, When: clearPod, Want: denyFinalizer, Closed: true, Says: says("setting people")},
		{Name: "Chaos Mesh pod-kill", Given: given(healthy), By: ChaosMesh, When: force, Want: denyForced, Closed: true},
		{Name: "Chaos Mesh with gracePeriod 1", Given: given(healthy), By: ChaosMesh, When: deleting(podPath, graceOne)},
		{Name: "Chaos Mesh in a namespace in warn mode", Given: given(healthy, inMode("warn")), By: ChaosMesh, When: force, Closed: true,
			Want: Verdict{policy.RuleForceDelete, policy.WouldDeny, policy.ReasonForced}},
		{Name: "k9s, or Freelens after its patch was refused", Given: given(unreachable, pod(finalized), terminating), When: force, Want: denyForced, Closed: true},
		{Name: "Freelens empties the finalizers", Given: given(unreachable, pod(finalized), terminating), When: patching(podPath, `{"metadata":{"finalizers":[]}}`),
			Want: denyFinalizer, Closed: true},
		{Name: "Karpenter deletes a Ready Node", Given: given(healthy, holding(nodePath, "karpenter.sh/termination")), By: karpenter, When: deleteNode, Want: byAutomation},
		{Name: "Karpenter removes its finalizer", Given: given(healthy, holding(nodePath, "karpenter.sh/termination"), after(deleteNode)), By: karpenter,
			When: patching(nodePath, clearFinalizers)},
		{Name: "Cluster API deletes a Node", Given: given(silent), By: ClusterAPI, When: deleteNode, Want: denyNodeDelete, Closed: true,
			Says: says("extraAutomation")},
		{Name: "AWS termination handler taints a Ready node", Given: given(healthy), By: account("kube-system", "aws-node-termination-handler"), When: outOfService, Want: byAutomation},
		{Name: "a cloud's controller deletes a Node", Given: given(silent), By: "eks:cloud-controller-manager", When: deleteNode, Want: byAutomation},
		{Name: "GKE's CSI controller removes its finalizer", Given: given(disk), By: "system:pdcsi-controller", When: patching(volumePath, clearFinalizers)},
		{Name: "an RKE1 kubelet reports that a member has finished", Given: given(healthy, terminating), By: "system:node",
			When: patching(podPath+"/status", `{"status":{"phase":"Succeeded"}}`)},
		{Name: "kured evicts", Given: given(healthy), By: account("kube-system", "kured"), When: evicting("pg-0", noGrace)},
		{Name: "the descheduler evicts", Given: given(silent), By: account("kube-system", "descheduler-sa"), When: evicting("pg-0", noGrace)},
		{Name: "Strimzi rolls a broker", Given: given(ready, pod(ownedBy("core.strimzi.io/v1beta2", "StrimziPodSet"))), By: account("kafka", "strimzi-cluster-operator"), When: plainDelete},
		{Name: "Velero restored an acknowledgement", Given: given(unreachable, podBy("velero-server", annotated(acknowledged))), When: force, Want: denyForced},
		{Name: "Velero restored an acknowledgement with its managedFields", Given: given(silent, ack(podPath), aged(podPath)), When: force, Want: denyForced},
	}
}

# The force-delete rule for a DELETE, as an admission webhook. data.nodes holds the nodes by name.
# It leaves out Leases, evictions, modes, and an acknowledgement's age and origin.
package system

pod := input.request.oldObject

node := data.nodes[pod.spec.nodeName]

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": response,
}

response := {"uid": input.request.uid, "allowed": false, "status": {"code": 403, "message": message}} if {
	forced
	not stopped
	not overridden
} else := {"uid": input.request.uid, "allowed": true}

forced if {
	input.request.operation == "DELETE"
	input.request.kind.kind == "Pod"
	object.get(input.request, ["options", "gracePeriodSeconds"], pod.spec.terminationGracePeriodSeconds) == 0
	not pod.metadata.deletionGracePeriodSeconds == 0
	not pod.status.phase in {"Succeeded", "Failed"}
	input.request.userInfo.username != concat("", ["system:node:", pod.spec.nodeName])
	member
}

member if {
	pod.metadata.labels["statefulset.kubernetes.io/pod-name"]
} else if {
	some owner in pod.metadata.ownerReferences
	owner.controller
	owner.kind in {"StatefulSet", "Cluster", "StrimziPodSet", "InstanceSet", "Instance"}
}

ready if {
	some condition in node.status.conditions
	condition.type == "Ready"
	condition.status == "True"
}

stopped if not node

stopped if {
	some taint in node.spec.taints
	taint.key in {"node.kubernetes.io/out-of-service", "node.cloudprovider.kubernetes.io/shutdown"}
	not ready
}

overridden if {
	pod.metadata.annotations["ack-at-most-one-risk"] == "true"
	not ready
}

message := sprintf("%s/%s may still be running on %s, which is Ready. Delete it with --now.", names) if {
	ready
} else := sprintf("%s/%s may still be running on %s, which is not Ready. Power off the machine, and taint the node.", names)

names := [pod.metadata.namespace, pod.metadata.name, pod.spec.nodeName]

# The alternative that needs no server: as much of the guard's job as ValidatingAdmissionPolicy can do.
# A policy sees only the request, so it knows neither a node's state, nor a volume's reclaim policy,
# nor which pod an eviction is for.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: baseline-pods}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [DELETE, UPDATE], resources: [pods, pods/status]}
  matchConditions:
    - name: running-member
      expression: >-
        oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.kind in ['StatefulSet', 'Cluster', 'StrimziPodSet'])
        && has(oldObject.spec.nodeName) && !(oldObject.status.phase in ['Failed', 'Succeeded'])
    - name: unacknowledged
      expression: oldObject.metadata.?annotations['ack-at-most-one-risk'].orValue('') != 'true'
  variables:
    - name: person
      expression: "!request.userInfo.username.matches('^system:(serviceaccount:|node:|kube-)')"
  validations:
    - message: force delete of a stateful pod needs ack-at-most-one-risk=true
      expression: >-
        request.operation != 'DELETE' || request.userInfo.username == 'system:node:' + oldObject.spec.nodeName
        || oldObject.spec.terminationGracePeriodSeconds == 0 || request.options.?gracePeriodSeconds.orValue(1) != 0
    - message: removing a stateful pod's finalizer, owner, label or running phase needs ack-at-most-one-risk=true
      expression: >-
        request.operation != 'UPDATE' || !variables.person
        || (oldObject.metadata.?finalizers.orValue([]).all(f, f in object.metadata.?finalizers.orValue([]))
        && has(object.metadata.labels) && has(object.metadata.ownerReferences)
        && !(object.status.phase in ['Failed', 'Succeeded']))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: baseline-evictions}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}
  validations:
    - message: eviction with a grace period of 0
      expression: "!request.name.matches('-[0-9]+$') || object.?deleteOptions.?gracePeriodSeconds.orValue(1) != 0"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: baseline-sets}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [statefulsets]}
  validations:
    - message: terminationGracePeriodSeconds 0 needs ack-at-most-one-risk=true
      expression: >-
        object.spec.template.spec.terminationGracePeriodSeconds != 0
        || object.metadata.?annotations['ack-at-most-one-risk'].orValue('') == 'true'
        || (oldObject != null && oldObject.spec.template.spec.terminationGracePeriodSeconds == 0)
    - message: the acknowledgement may not stand in a pod template
      expression: "!object.spec.template.metadata.?annotations['ack-at-most-one-risk'].hasValue()"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: baseline-others}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [DELETE, UPDATE]
        resources: [nodes, namespaces/finalize, persistentvolumeclaims, persistentvolumes]
  matchConditions:
    - name: person
      expression: "!request.userInfo.username.matches('^system:(serviceaccount:|node:|kube-)')"
    - name: unacknowledged
      expression: "!oldObject.metadata.?annotations.orValue({}).exists(k, k in ['ack-at-most-one-risk', 'ack-data-loss-risk'])"
  validations:
    - message: this needs an acknowledgement annotation
      expression: >-
        request.operation == 'UPDATE' && request.kind.kind != 'Namespace'
        && oldObject.metadata.?finalizers.orValue([]).all(f, f in object.metadata.?finalizers.orValue([]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: baseline-pods}
spec: {policyName: baseline-pods, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: baseline-evictions}
spec: {policyName: baseline-evictions, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: baseline-sets}
spec: {policyName: baseline-sets, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: baseline-others}
spec: {policyName: baseline-others, validationActions: [Deny]}

{{- if not (dig "gkeAutopilot" false (.Values.config | default dict)) -}}
# RBAC can grant only the right to patch volumes. This narrows it, so that the guard can do
# nothing but delay a delete that Kubernetes was about to carry out.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: atmostone
  labels:
    {{- include "atmostone.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [persistentvolumes]
  matchConditions:
    - name: by-the-guard
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:atmostone"
  variables:
    - name: marks
      expression: '["atmostone.io/trash", "atmostone.io/purge-after", "atmostone.io/deleted-claim"]'
    # A mutating webhook may stamp other keys than these on the guard's write. Refusing that would leave the claim Terminating.
    - name: reserved
      expression: '"^(ack-|([^/]*[.])?(atmostone|kubernetes|k8s)[.]io/)"'
    - name: from
      expression: oldObject.spec.persistentVolumeReclaimPolicy
    - name: to
      expression: object.spec.persistentVolumeReclaimPolicy
    - name: marked
      expression: oldObject.metadata.?labels[?"atmostone.io/trash"].orValue("") == "true"
    # Each of these is a list of pairs: what was stored, and what would be.
    - name: fields
      expression: '[[dyn(oldObject.spec), dyn(object.spec)], [dyn(oldObject.metadata), dyn(object.metadata)]]'
    - name: maps
      expression: >-
        [[oldObject.metadata.?labels.orValue({}), object.metadata.?labels.orValue({})],
        [oldObject.metadata.?annotations.orValue({}), object.metadata.?annotations.orValue({})]]
  validations:
    - message: atmostone may change only a volume's reclaim policy and the trash's marks
      expression: >-
        variables.fields.all(pair, pair.all(side, side.all(key,
        key in ["persistentVolumeReclaimPolicy", "labels", "annotations", "managedFields"] ||
        key in pair[0] && key in pair[1] && pair[0][key] == pair[1][key]))) &&
        variables.maps.all(pair, pair.all(side, side.all(key,
        key in variables.marks || key in pair[0] && key in pair[1] && pair[0][key] == pair[1][key] ||
        key in pair[1] && (variables.from != variables.to || variables.marked) &&
        (key.startsWith("app.kubernetes.io/") || !key.matches(variables.reserved)))))
    - message: atmostone may add or change a mark only while it changes the reclaim policy to Retain
      expression: >-
        variables.from != "Retain" && variables.to == "Retain" ||
        variables.maps.all(pair, pair[1].all(key, !(key in variables.marks) || key in pair[0] && pair[0][key] == pair[1][key]))
    - message: atmostone may only put back the recorded reclaim policy, on a Released volume that is marked
      expression: >-
        variables.to == variables.from || variables.to == "Retain" ||
        variables.from == "Retain" && oldObject.?status.?phase.orValue("") == "Released" && variables.marked &&
        oldObject.metadata.?annotations[?"atmostone.io/deleted-claim"].orValue("").matches('"reclaimPolicy": *"' + variables.to + '"')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: atmostone
  labels:
    {{- include "atmostone.labels" . | nindent 4 }}
spec:
  policyName: atmostone
  validationActions: [Deny]
{{- end }}

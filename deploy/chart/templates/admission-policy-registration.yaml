{{- $guarded := .Files.Get "generated/guarded-requests.yaml" | fromYamlArray }}
{{- range dig "disks" "extraDataOwners" list (.Values.config | default dict) }}
{{- $name := splitn "." 2 .resource }}
{{- $guarded = append $guarded (printf "DELETE %s/%s" $name._1 $name._0) }}
{{- end -}}
# Whoever can write a webhook is sent every object that it names. RBAC can grant only the right to patch
# the whole configuration, so this keeps the guard to the requests that it guards, and to its own Service.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: atmostone-registration
  labels:
    {{- include "atmostone.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [validatingwebhookconfigurations]
  matchConditions:
    - name: by-the-guard
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:atmostone"
  variables:
    # Each is OPERATION GROUP/RESOURCE.
    - name: guarded
      expression: >-
        [
        {{- range $guarded }}
        {{ toJson . }},
        {{- end }}
        ]
    # What somebody else has registered may stay as it is.
    - name: changed
      expression: >-
        object.?webhooks.orValue([]).filter(w, !oldObject.?webhooks.orValue([]).exists(old,
        old.name == w.name && old.?rules == w.?rules && old.?objectSelector == w.?objectSelector &&
        old.clientConfig.?service == w.clientConfig.?service && old.clientConfig.?url == w.clientConfig.?url))
  validations:
    - message: atmostone may register webhooks only to its own Service
      expression: >-
        variables.changed.all(w, w.clientConfig.?service.?name.orValue("") == "atmostone" &&
        w.clientConfig.service["namespace"] == {{ .Release.Namespace | quote }})
    - message: atmostone may register webhooks only for the requests that this policy lists, and of ConfigMaps only for its canary
      expression: >-
        variables.changed.all(w, w.?rules.orValue([]).all(rule,
        rule.operations.all(operation, rule.apiGroups.all(group, rule.resources.all(resource,
        operation + " " + group + "/" + resource in variables.guarded &&
        (resource != "configmaps" || w.?objectSelector.?matchLabels[?"atmostone.io/canary"].orValue("") == "true"))))))
    # A finalizer would disable the off switch.
    - message: atmostone may change only the webhooks of its registration
      expression: >-
        ["labels", "annotations", "finalizers", "ownerReferences"].all(key, dyn(object.metadata)[?key] == dyn(oldObject.metadata)[?key])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: atmostone-registration
  labels:
    {{- include "atmostone.labels" . | nindent 4 }}
spec:
  policyName: atmostone-registration
  validationActions: [Deny]

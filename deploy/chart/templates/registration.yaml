{{- if and .Values.registration.enabled (not .Values.registration.external) }}
{{- $annotations := dict "atmostone.io/revision" (include "atmostone.revision" .) }}
{{- if .Values.registration.aksAnnotation }}
{{- $_ := set $annotations "admissions.enforcer/disabled" "true" }}
{{- end }}
# The chart owns this object, so that it goes with the release. The server fills in
# the entries, and cannot bring the object back once it is deleted.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: atmostone
  labels:
    {{- include "atmostone.labels" . | nindent 4 }}
  annotations:
    {{- merge $annotations .Values.registration.annotations | toYaml | nindent 4 }}
{{- end }}

{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: atmostone
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "atmostone.labels" . | nindent 4 }}
spec:
  # Neither a lone replica nor a broken one holds up a drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "atmostone.selectorLabels" . | nindent 6 }}
{{- end }}

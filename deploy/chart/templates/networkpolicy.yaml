{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: atmostone
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "atmostone.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "atmostone.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: {{ .Values.ports.webhook }}
      {{- with .Values.networkPolicy.webhookFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports:
        - port: {{ .Values.ports.metrics }}
      {{- with .Values.networkPolicy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  # No selector names the API server on every platform, and the witness calls
  # nodes. This rule lets both through a namespace that denies by default.
  egress:
    - {}
{{- end }}

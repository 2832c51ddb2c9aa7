{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: atmostone
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (include "atmostone.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "atmostone.selectorLabels" $ | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ quote .interval }}
{{- end }}
{{- end }}

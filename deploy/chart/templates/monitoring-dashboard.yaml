{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
# By default it has the label that the sidecar of Grafana's chart looks for.
apiVersion: v1
kind: ConfigMap
metadata:
  name: atmostone-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (include "atmostone.labels" $ | fromYaml) (.labels | default (dict "grafana_dashboard" "1")) | toYaml | nindent 4 }}
data:
  atmostone.json: |
    {{- $.Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.prometheusRule }}
{{- if .enabled }}
{{- $file := $.Files.Get "files/alerts.yaml" | fromYaml }}
{{- $runbook := .runbookURL | default "docs/alerts.md" }}
{{- range $file.groups }}
{{- range .rules }}
{{- $_ := set .annotations "runbook_url" (replace "docs/alerts.md" $runbook .annotations.runbook_url) }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: atmostone
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (include "atmostone.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
spec:
  {{- toYaml $file | nindent 2 }}
{{- end }}
{{- end }}

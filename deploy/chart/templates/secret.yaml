{{- if eq .Values.certificates.source "self-managed" }}
# The chart owns this object, so that it goes with the release. The server fills it.
# Its labels never change, since a server that heals it becomes their owner too.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "atmostone.secretName" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "atmostone.selectorLabels" . | nindent 4 }}
type: Opaque
{{- end }}

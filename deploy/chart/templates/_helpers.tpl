{{/*
Every object has a fixed name, whatever the release is called. A cluster has one
ValidatingWebhookConfiguration named atmostone, and so one install.
*/}}

{{- define "atmostone.selectorLabels" -}}
app.kubernetes.io/name: atmostone
{{- end }}

{{- define "atmostone.labels" -}}
{{ include "atmostone.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | trunc 63 | quote }}
{{- end }}

{{- define "atmostone.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{/*
A hash of what the entries are made from. It is on the configuration and in the
pods' arguments, and a replica writes entries only while the two agree. So an old
replica never overwrites a new one's, in an upgrade or in a rollback.
*/}}
{{- define "atmostone.revision" -}}
{{ list (include "atmostone.image" .) .Values.config | toJson | sha256sum | trunc 16 }}
{{- end }}

{{- define "atmostone.secretName" -}}
{{- with .Values.certificates -}}
{{ get (dict "self-managed" "atmostone-certs" "cert-manager" "atmostone-tls" "secret" .secretName) .source }}
{{- end -}}
{{- end }}

{{/* Not empty unless config.disks.trash.max turns the trash off. */}}
{{- define "atmostone.trash" -}}
{{ if regexMatch "[1-9]" (dig "disks" "trash" "max" "168h" (.Values.config | default dict) | toString) }}on{{ end }}
{{- end }}
